import json

from typer.testing import CliRunner

from oscdesign import reproduce
from oscdesign.papers import hagner
from oscdesign_cli.main import app


def test_the_published_tables_add_up_to_the_papers_totals():
    eight = [row for (table, _), row in hagner.PUBLISHED.items() if table > 1]
    assert [sum(cell[0] for cell in column) for column in zip(*eight, strict=True)] == [
        4,
        5,
        17,
        8,
        8,
    ]


def test_a_cell_is_run_and_printed_beside_the_published_one(monkeypatch):
    monkeypatch.setattr(hagner, "PUBLISHED", {(1, "2R"): hagner.PUBLISHED[1, "2R"][2:3]})
    monkeypatch.setattr(hagner, "TRAINERS", ["gekf"])
    found = reproduce("hagner")
    [cell] = found.hagner
    assert cell.ours.successes == 5 and cell.ours.p_ss > 99
    assert f"| gekf    | 5 (5)          | {cell.ours.p_ss:.1f} (99.4) |" in str(found)


def test_jouffroy_differs_where_the_manual_says():
    result = CliRunner().invoke(app, "reproduce jouffroy --quick --json", catch_exceptions=False)
    claims = json.loads(result.stdout)["jouffroy"]
    differing = [claim["topic"] for claim in claims if not claim["agrees"]]
    assert differing == ["An eigenvalue of A above 1", "The printed W", "Doubling τ1"]

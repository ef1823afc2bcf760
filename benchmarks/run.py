"""Run the studies, and write their tables into docs/benchmarks.md.

python benchmarks/run.py               ours beside the peers: about 20 minutes
python benchmarks/run.py all           every study: about an hour
python benchmarks/run.py NAME...       those studies

In the page, a study's tables follow its marks `<!-- NAME -->`, in order.
"""

import re
import subprocess
import sys

from common import ROOT

PAGE = ROOT / "docs/benchmarks.md"
PEERS = ["fitting", "reservoir", "basins peers", "long_runs", "stepper", "sweeps", "recordings"]
TABLE = r"(?:\|.*\|\n)"


def refresh(study: str) -> None:
    script, *words = study.split()
    line = [sys.executable, ROOT / f"benchmarks/{script}.py", *words]
    print(printed := subprocess.check_output(line, text=True), flush=True)
    tables, page = re.findall(f"{TABLE}+", printed), PAGE.read_text(encoding="utf-8")
    mark = f"<!-- {study} -->\n"
    if page.count(mark) != len(tables):
        raise SystemExit(f"{study} gave {len(tables)} tables, but the page has {page.count(mark)}")
    page = re.sub(f"{mark}\n?{TABLE}*", lambda _: f"{mark}\n{tables.pop(0)}", page)
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    every = dict.fromkeys(re.findall("<!-- (.+) -->", PAGE.read_text(encoding="utf-8")))
    for name in every if sys.argv[1:] == ["all"] else sys.argv[1:] or PEERS:
        refresh(name)

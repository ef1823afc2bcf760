"""Measure a model, and write what was found as one HTML file."""

from pathlib import Path

from oscdesign.analysis.analyze import analyze
from oscdesign.disk import PathLike, replacing
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.training.judge import judge
from oscdesign.training.result import History
from oscdesign.values import Progress, silent


def report(
    model: ModelLike, path: PathLike, title: str | None = None, progress: Progress = silent
) -> str:
    """Write a page that needs no network and no other file. Returns its verdict."""
    from oscdesign.views.report import markup
    from oscdesign.views.report.sections import sections
    from oscdesign.views.report.verdict import verdict

    model = as_net(model, "a report")
    history = History.from_notes(model.notes.get("history"))
    analysis = analyze(model, progress=progress)
    progress("drawing", None)
    fit = judge(model, model.target, "", history) if model.target else None
    page = markup.page(title or Path(path).stem, sections(analysis, fit))
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return " ".join(verdict(analysis, fit)[1:])

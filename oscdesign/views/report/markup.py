"""Pieces of HTML. All text passes through here, and is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from oscdesign.version import VERSION
from oscdesign.views.style import Picture

_DPI = 130


def page(title: str, parts: Iterable[str]) -> str:
    template = Template(files(__package__).joinpath("page.html").read_text())
    return template.substitute(title=escape(title), body="\n".join(parts), version=VERSION)


def element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def verdict(tone: str, lead: str, text: str) -> str:
    return f'<p class="verdict {tone}">{element("strong", lead)} {escape(text)}</p>'


def section(title: str, text: str, *parts: str) -> str:
    return "\n".join(["<section>", element("h2", title), element("p", text), *parts, "</section>"])


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first cell of each row is its heading."""
    lines = (element("th", name) + "".join(element("td", c) for c in rest) for name, *rest in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def image(figure: Picture, description: str) -> str:
    data, width = b64encode(figure.png(_DPI)).decode(), round(82 * figure.get_figwidth())
    return f'<img alt="{escape(description)}" width="{width}" src="data:image/png;base64,{data}">'

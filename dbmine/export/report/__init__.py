"""A table of rules as one HTML page that works offline."""

import html
import json
import os
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any

from dbmine.errors import Error
from dbmine.export.outputs import replacing
from dbmine.export.report.data import page_data

DEFAULT_TITLE = "Association rules"
_FILES = ("page.html", "page.css", "rules.js", "choice.js", "table.js", "charts.js", "network.js", "main.js")


@dataclass(frozen=True, repr=False)
class Report:
    """The page. A notebook shows it when it is a cell's last value."""

    html: str
    rules: int

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<dbmine report of {self.rules:,} rules>"

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def _plotting_library() -> str:
    try:
        from plotly.offline import get_plotlyjs
    except ImportError:
        raise Error("Reports need Plotly. Install dbmine's `report` extra, or run: pip install plotly") from None
    return get_plotlyjs()


def report(rules: Any, path: str | os.PathLike[str] | None = None, *, title: str = DEFAULT_TITLE) -> Report:
    """Draw rules from a DuckDB relation or a pandas, Polars or Arrow frame, and save the page if given a path."""
    data, library = page_data(rules), _plotting_library()
    page, style, *scripts = (resources.files(__name__).joinpath(name).read_text(encoding="utf-8") for name in _FILES)
    script = "\n".join(scripts)
    # With no < in it, the data cannot end its script element.
    embedded = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    parts = {"title": html.escape(title), "style": style, "library": library, "data": embedded, "script": script}
    made = Report(Template(page).substitute(parts), data["total"])
    if path is not None:
        made.save(path)
    return made

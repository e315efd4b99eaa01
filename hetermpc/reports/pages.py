"""Self-contained pages. Every value is escaped, and a page may run no script but its own and fetch nothing."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import networkx as nx
from markupsafe import Markup

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import check_output, write_text
from hetermpc.graphs.export import write_graphml
from hetermpc.reports.drawing import draw
from hetermpc.reports.wording import chances, weighed_texts

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(name: str, **values: Any) -> str:
    """The template `NAME.html`, with the script `NAME.js` if there is one."""
    file = files(__package__) / "templates" / f"{name}.js"
    script = file.read_text(encoding="utf-8") if file.is_file() else ""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(f"{name}.html").render(script=Markup(script), digest=digest, **values)


def check_page(path: PathLike, inputs: Iterable[object] = ()) -> Path:
    """The place of a page, unless it holds anything but an earlier page of ours."""
    return check_output(path, [".html"], inputs, marks=["default-src 'none'; style-src 'unsafe-inline'; script-src"])


def save_study(study: Mapping[str, Any], html: PathLike | None, graphml: PathLike | None) -> None:
    """Write what `case_study` or `compare_authors` returned as a page, and its first graph as GraphML."""
    cases = study["authors"] if "authors" in study else [study["original"], *study["swapped"]]
    if html is not None:
        drawings = [case["graph"] and draw(case["graph"]) for case in cases]
        page = render(
            "case_study",
            study=study,
            cases=cases,
            drawings=drawings,
            most_relations=max((len(drawing.relations) for drawing in drawings if drawing), default=0),
            chances=chances,
            weighed_texts=weighed_texts,
        )
        write_text(check_page(html), page)
    if graphml is not None:
        if cases[0]["graph"] is None:
            raise InputError("This variant has no graph to save. `hetermpc inspect --graphml` saves a conversation's.")
        write_graphml(nx.node_link_graph(cases[0]["graph"], edges="edges"), graphml)


def save_simulation(rows: Iterable[Mapping[str, Any]], path: PathLike) -> None:
    """Write the rows that `simulate` returned as a page."""
    conversations: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        conversations.setdefault(row["conversation_id"], []).append(row)
    write_text(check_page(path), render("simulation", conversations=conversations))

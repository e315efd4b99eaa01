"""Self-contained pages. Every value is escaped, and a page may run no script but its own and fetch nothing."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import networkx as nx
from markupsafe import Markup

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.graphs.export import write_graphml
from hetermpc.reports.drawing import draw

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(name: str, **values: Any) -> str:
    script = (files(__package__) / "templates" / f"{name}.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(f"{name}.html").render(script=Markup(script), digest=digest, **values)


def save_study(study: Mapping[str, Any], html: PathLike | None, graphml: PathLike | None) -> None:
    """Write what `case_study` or `compare_authors` returned as a page, and its first graph as GraphML."""
    cases = study["authors"] if "authors" in study else [study["original"], *study["swapped"]]
    if html is not None:
        drawings = [case["graph"] and draw(case["graph"]) for case in cases]
        write_text(Path(html), render("case_study", study=study, cases=cases, drawings=drawings))
    if graphml is not None:
        if cases[0]["graph"] is None:
            raise InputError("This variant has no graph to save. `hetermpc inspect --graphml` saves a conversation's.")
        write_graphml(nx.node_link_graph(cases[0]["graph"], edges="edges"), graphml)

"""Where pages and graphs may be written. These checks come before any work."""

from collections.abc import Iterable

from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import check_output
from hetermpc.reports.pages import check_page


def check_study_outputs(html: PathLike | None, graphml: PathLike | None, inputs: Iterable[object] = ()) -> None:
    if html is not None:
        check_page(html, inputs)
    if graphml is not None:
        check_output(graphml, [".graphml"], inputs, marks=["<graphml", "conversation_id"])

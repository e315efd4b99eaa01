"""Results as flat pandas DataFrames."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hetermpc.data_loaders.errors import InputError
from hetermpc.reports.tables import flattened, rows_of


def to_pandas(result: Any) -> pd.DataFrame:
    """Turn a result into a DataFrame with one plain value in each cell.

    An estimate becomes the columns `NAME`, `NAME_low`, `NAME_high` and `NAME_p`, and any other dict one column for
    each key, such as `probabilities_YTA`. Graphs, lists and signatures are left out.

    Args:
        result: What `evaluate`, `score`, `compare`, `sweep`, `probe`, `read_ratings`, `case_study`,
            `compare_authors` or `inspect` returned; a list of records, as from `generate`; or a split or a store.

    Returns:
        A row for each run, probe, system, response or message. `score` gives one row.

    Example:
        >>> hetermpc.to_pandas(hetermpc.compare(["flat-run", "graph-run"]))[["run", "bits_per_byte"]]
    """
    if hasattr(result, "to_pandas"):
        return result.to_pandas()
    rows = []
    for record in _records(result):
        cells = flattened({name: cell for name, cell in record.items() if name not in ("graph", "signatures")})
        rows.append({name: cell for name, cell in cells.items() if not isinstance(cell, list | tuple)})
    return pd.DataFrame(rows)


def _records(result: Any) -> Sequence[Mapping[str, Any]]:
    if isinstance(result, list | tuple) and all(isinstance(record, Mapping) for record in result):
        return result
    if not isinstance(result, Mapping):
        raise InputError(f"Got {type(result).__name__}. Give a dict or a list of dicts that hetermpc returned.")
    if "rows" in result or "intervals" in result:
        return rows_of(result)
    if "swapped" in result:
        place = {name: result[name] for name in ("conversation_id", "id", "reply_to", "speaker", "addressee")}
        cases = [result["original"], *result["swapped"]]
        return [place | case | {"swapped": index > 0, "generated": True} for index, case in enumerate(cases)]
    for name in ("authors", "messages"):
        if isinstance(result.get(name), list):
            return result[name]
    return [{name: cell for name, cell in result.items() if name != "not_computed"}]

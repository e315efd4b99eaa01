"""Notices and progress. They go to the application's logging handlers or, if it has none, to standard error.

`logging.getLogger("hetermpc").setLevel("WARNING")` silences them.
"""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 15
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a message cannot steer the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class _StandardErrorByDefault(logging.Handler):
    """Shows notices only while the application has no handler of its own for them."""

    def emit(self, record: logging.LogRecord) -> None:
        handlers = [*log.handlers, *(logging.root.handlers if log.propagate else ())]
        if handlers == [self]:
            print(record.getMessage(), file=sys.stderr, flush=True)


def _make_printable(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), ()
    return True


log = logging.getLogger("hetermpc")
log.addFilter(_make_printable)
log.addHandler(_StandardErrorByDefault())
log.setLevel(log.level or logging.INFO)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function of (share done if known, note). It draws a bar on a terminal, and writes lines elsewhere."""
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}", markup=False))
        with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(title, total=None, note="")
            yield lambda share, note: bar.update(task, total=None if share is None else 1, completed=share, note=note)
        return
    last_line = time.monotonic()

    def write_line(share: float | None, note: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s %s %s", title, "" if share is None else f"{share:4.0%} ", note)

    yield write_line

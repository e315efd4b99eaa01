"""What the command line changes in its process, and the library never does in anyone else's."""

from collections.abc import Iterator
from contextlib import contextmanager

from hetermpc.runtime.heap import tune_memory
from hetermpc.runtime.progress import log


@contextmanager
def owning_the_process() -> Iterator[None]:
    """Tune memory, and keep notices on standard error even if some library sets up the root logger."""
    tune_memory()
    propagated, log.propagate = log.propagate, False
    try:
        yield
    finally:
        log.propagate = propagated

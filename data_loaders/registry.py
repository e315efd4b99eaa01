"""Named things that users can add to, from Python or from a package of their own."""

from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from typing import TypeVar

from hetermpc.data_loaders.errors import InputError

T = TypeVar("T")
ENTRY_POINT_GROUP = "hetermpc.plugins"

_plugins_started = False


def load_plugins() -> None:
    """Import, once, each module that an installed package lists under the entry point group."""
    global _plugins_started
    if not _plugins_started:
        _plugins_started = True  # first, since a plugin consults the registries as it registers
        for plugin in entry_points(group=ENTRY_POINT_GROUP):
            plugin.load()


class Registry(Mapping[str, T]):
    """Entries in the order of their registration. Reading it loads the installed plugins."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._entries: dict[str, T] = {}

    def register(self, name: str, entry: T) -> None:
        """A later entry replaces an earlier one of its name, so that a notebook's cell can run again."""
        self._entries[name] = entry

    def unregister(self, name: str) -> None:
        del self._entries[name]

    def require(self, name: str) -> T:
        if name not in self:
            raise InputError(f"Unknown {self.kind} {name!r}. Choose from {', '.join(self)}, or register it first.")
        return self[name]

    def __getitem__(self, name: str) -> T:
        load_plugins()
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        load_plugins()
        return iter(self._entries)

    def __len__(self) -> int:
        load_plugins()
        return len(self._entries)

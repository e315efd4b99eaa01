"""Connected components, for threads in a log and for excerpts that overlap."""

from collections.abc import Iterable, Sequence


def connected_groups(items: Sequence[int], links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Groups of linked items. Groups and their members keep the order of `items`."""
    leader = {item: item for item in items}

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for first, second in links:
        leader[find(second)] = find(first)
    groups: dict[int, list[int]] = {}
    for item in items:
        groups.setdefault(find(item), []).append(item)
    return list(groups.values())

"""Long lists in messages for people."""

from collections.abc import Collection
from itertools import islice

_LONGEST_ITEM = 60  # characters


def first_few(items: Collection[object], most: int = 10, separator: str = ", ") -> str:
    """Join the first items of a collection, and say how many are left.

    Args:
        items: What to list, in the order to show it. A long item is cut short.
        most: How many to show.
        separator: What stands between two items.

    Returns:
        One short line, however large the collection is.

    Example:
        >>> first_few(range(10_000), most=3)
        '0, 1, 2, and 9,997 more'
    """
    texts = [str(item) for item in islice(items, most)]
    shown = [text if len(text) <= _LONGEST_ITEM else f"{text[:_LONGEST_ITEM]}..." for text in texts]
    if len(items) > most:
        shown.append(f"and {len(items) - most:,} more")
    return separator.join(shown)

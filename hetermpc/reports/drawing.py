"""Where the nodes and edges of a response's graph go on the page: columns by type, messages in their order.

All lengths are in pixels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from hetermpc.graphs.schema import INTERLOCUTOR, PERSONA, UTTERANCE

_MARGIN = 4
_HEADING_HEIGHT = 30
_ROW = 48
_NODE_HEIGHT = 34
_GAP = 140  # to the left of each column, where its edges run
_COLUMN_WIDTHS = {PERSONA: 310, UTTERANCE: 320, INTERLOCUTOR: 120}  # from left to right
_OTHER_WIDTH = 260  # of the last column, which all other types share
_CHARACTER_WIDTH = 7.2  # roughly
_LABEL_WIDTH, _LABEL_HEIGHT = 34, 16  # of a weight
# Each pair of relations shares a colour; the direction that leaves a message is dashed.
_PAIRS = {
    "#1f4e8c": ("replied-by", "reply"),
    "#0f766e": ("speak", "spoken-by"),
    "#c2410c": ("addressed-by", "address"),
    "#7e22ce": ("spk-persona-to-utt", "utt-to-spk-persona"),
    "#be185d": ("adr-persona-to-utt", "utt-to-adr-persona"),
    "#a16207": ("disclosed-by", "disclose"),
    "#4d7c0f": ("judged-by", "judge"),
    "#475569": ("latent-replied-by", "latent-reply"),
    "#78716c": ("latent-addressed-by", "latent-address"),
}
_STYLES = {name: (colour, name == pair[1]) for colour, pair in _PAIRS.items() for name in pair}
_SPARE_COLOURS = ("#0369a1", "#b91c1c", "#15803d", "#6d28d9", "#854d0e")  # for users' own relations

Point = tuple[float, float]


@dataclass(frozen=True)
class Node:
    id: str
    label: str
    is_response: bool
    x: int
    y: int
    width: int
    height: int = _NODE_HEIGHT

    @property
    def short(self) -> str:
        """As much of the label as fits."""
        room = int((self.width - 14) / _CHARACTER_WIDTH)
        return self.label if len(self.label) <= room else self.label[: room - 1] + "\u2026"


@dataclass(frozen=True)
class Relation:
    number: int
    name: str
    colour: str
    dashed: bool
    mean: float | None  # of its edges' weights


@dataclass
class Edge:
    """A cubic Bézier curve that leaves and arrives level, with both control points at x = `bend`."""

    source: Node
    target: Node
    relation: Relation
    weight: float | None
    start: Point
    end: Point
    bend: float
    label_at: Point | None = None  # where its weight is written, if there is room

    @property
    def path(self) -> str:
        (x1, y1), (x2, y2) = self.start, self.end
        return f"M{x1} {y1} C{self.bend:.0f} {y1} {self.bend:.0f} {y2} {x2} {y2}"

    @property
    def thickness(self) -> float:
        return 1.5 if self.weight is None else round(0.7 + 5 * self.weight, 2)

    def point(self, along: float) -> Point:
        """`along` runs from 0 at the start to 1 at the end."""
        (x1, y1), (x2, y2) = self.start, self.end
        x = (1 - along) ** 3 * x1 + 3 * along * (1 - along) * self.bend + along**3 * x2
        y = y1 + (y2 - y1) * (3 * along**2 - 2 * along**3)
        return round(x), round(y)


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    headings: dict[str, Point]  # of each type of node
    nodes: list[Node]
    edges: list[Edge]
    relations: list[Relation]


def draw(graph: Mapping[str, Any]) -> Drawing:
    """Lay out a graph that is given in NetworkX's node-link form."""
    by_type: dict[str, list[Mapping[str, Any]]] = {}
    for record in graph["nodes"]:
        by_type.setdefault(record["type"], []).append(record)
    columns = [([kind], width) for kind, width in _COLUMN_WIDTHS.items() if kind in by_type]
    if others := [kind for kind in by_type if kind not in _COLUMN_WIDTHS]:
        columns.append((others, _OTHER_WIDTH))
    height = max(sum(_HEADING_HEIGHT + _ROW * len(by_type[kind]) for kind in kinds) for kinds, _ in columns)

    nodes: dict[str, Node] = {}
    headings: dict[str, Point] = {}
    left = _MARGIN if PERSONA in by_type else _GAP
    for kinds, width in columns:
        # A column's nodes are spread over the whole height.
        row_height = (height - _HEADING_HEIGHT * len(kinds)) / sum(len(by_type[kind]) for kind in kinds)
        top = 0.0
        for kind in kinds:
            top += _HEADING_HEIGHT
            headings[f"{kind}s"] = (left, round(top) - 6)
            for record in by_type[kind]:
                y = round(top + (row_height - _NODE_HEIGHT) / 2)
                nodes[record["id"]] = Node(
                    record["id"], _label(record), bool(record.get("is_response")), left, y, width
                )
                top += row_height
        left += width + _GAP

    relations = _relations(graph["edges"])
    edges = [_edge(record, nodes, relations[record["relation"]]) for record in graph["edges"]]
    _place_weights(edges, list(nodes.values()))
    return Drawing(left - _GAP + _MARGIN, height, headings, list(nodes.values()), edges, list(relations.values()))


def _label(node: Mapping[str, Any]) -> str:
    text = "the response" if node.get("is_response") else " ".join(node["label"].split())
    return f"{node['message_id']}: {text}" if "message_id" in node else text


def _relations(edges: Sequence[Mapping[str, Any]]) -> dict[str, Relation]:
    present = {edge["relation"] for edge in edges}
    names = [name for name in _STYLES if name in present] + sorted(present - _STYLES.keys())
    relations = {}
    for number, name in enumerate(names):
        colour, dashed = _STYLES.get(name, (_SPARE_COLOURS[number % len(_SPARE_COLOURS)], False))
        weights = [edge["attention"] for edge in edges if edge["relation"] == name and "attention" in edge]
        relations[name] = Relation(number, name, colour, dashed, fmean(weights) if weights else None)
    return relations


def _edge(record: Mapping[str, Any], nodes: Mapping[str, Node], relation: Relation) -> Edge:
    source, target = nodes[record["source"]], nodes[record["target"]]
    # Relations between the same two nodes leave them at different heights.
    shift = _NODE_HEIGHT / 2 + (relation.number % 4 - 1.5) * 8
    y1, y2 = source.y + shift, target.y + shift
    if source.x == target.x:
        x1 = x2 = source.x
        bend = x1 - min(_GAP, 50 + abs(y2 - y1) / 4)
    else:
        x1 = source.x + source.width if source.x < target.x else source.x
        x2 = target.x if source.x < target.x else target.x + target.width
        bend = (x1 + x2) / 2
    return Edge(source, target, relation, record.get("attention"), (x1, y1), (x2, y2), bend)


def _place_weights(edges: Sequence[Edge], nodes: Sequence[Node]) -> None:
    """Put each weight on its edge, as near the source as it fits: the edges into a node are furthest apart there.

    Only the weights into one node are shown together, so only they must avoid each other.
    """
    spans = {(node.x, node.x + node.width) for node in nodes}
    placed: dict[str, list[Point]] = {}
    for edge in sorted(edges, key=lambda edge: -(edge.weight or 0)):
        taken = placed.setdefault(edge.target.id, [])
        for percent in range(4, 100, 2):
            x, y = edge.point(percent / 100)
            if any(left - _LABEL_WIDTH / 2 < x < right + _LABEL_WIDTH / 2 for left, right in spans):
                continue
            if all(abs(x - other_x) >= _LABEL_WIDTH or abs(y - other_y) >= _LABEL_HEIGHT for other_x, other_y in taken):
                edge.label_at = (x, y)
                taken.append(edge.label_at)
                break

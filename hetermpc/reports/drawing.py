"""Where the nodes and edges of a response's graph go on the page: a column for each type, messages in their order."""

from collections.abc import Mapping
from typing import Any

from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE

_ROW, _HEIGHT, _TOP = 44, 30, 34
_WIDTHS = {PERSONA: 310, UTTERANCE: 330, INTERLOCUTOR: 130, DISCLOSURE: 230}
_GAPS = {PERSONA: 0, UTTERANCE: 170, INTERLOCUTOR: 150, DISCLOSURE: 70}  # to the column's left
_CHARACTER = 6.6  # pixels, roughly
# Each pair of relations shares a colour; the direction that leaves a message is dashed.
_FAMILIES = {
    "#1f4e8c": ("replied-by", "reply"),
    "#0f766e": ("speak", "spoken-by"),
    "#c2410c": ("addressed-by", "address"),
    "#7e22ce": ("spk-persona-to-utt", "utt-to-spk-persona"),
    "#be185d": ("adr-persona-to-utt", "utt-to-adr-persona"),
    "#a16207": ("disclosed-by", "disclose"),
    "#64748b": ("latent-replied-by", "latent-reply"),
    "#94a3b8": ("latent-addressed-by", "latent-address"),
}
STYLES = {name: (colour, bool(index)) for colour, names in _FAMILIES.items() for index, name in enumerate(names)}


def draw(graph: Mapping[str, Any]) -> dict[str, Any]:
    """`graph` is in node-link form."""
    columns = {kind: found for kind in _WIDTHS if (found := [node for node in graph["nodes"] if node["type"] == kind])}
    rows, left = max(map(len, columns.values())), 4
    nodes, headings = {}, []
    for kind, column in columns.items():
        left += _GAPS[kind] if kind != UTTERANCE or PERSONA in columns else 110
        headings.append({"x": left, "text": f"{kind}s"})
        for index, node in enumerate(column):
            label = (
                node["label"]
                if kind != UTTERANCE
                else f"{node['message_id']}: {'the response' if node['is_response'] else node['label']}"
            )
            room, label = int((_WIDTHS[kind] - 14) / _CHARACTER), " ".join(label.split())
            short = label if len(label) <= room else label[: room - 1] + "\u2026"
            y = round(_TOP + (index + 0.5) * rows / len(column) * _ROW - _HEIGHT / 2)
            nodes[node["id"]] = node | {
                "x": left,
                "y": y,
                "width": _WIDTHS[kind],
                "height": _HEIGHT,
                "short": short,
                "label": label,
            }
        left += _WIDTHS[kind]
    edges = [edge | _edge(edge, nodes[edge["source"]], nodes[edge["target"]]) for edge in graph["edges"]]
    present = {edge["relation"] for edge in edges}
    return {
        "width": left + 4,
        "height": _TOP + rows * _ROW,
        "headings": headings,
        "nodes": list(nodes.values()),
        "edges": edges,
        "relations": [_relation(name, edges) for name in STYLES if name in present],
    }


def _edge(edge: Mapping[str, Any], source: Mapping[str, Any], target: Mapping[str, Any]) -> dict[str, Any]:
    colour, dashed = STYLES[edge["relation"]]
    # Relations between the same two nodes leave them at different heights.
    shift = _HEIGHT / 2 + (list(STYLES).index(edge["relation"]) % 4 - 1.5) * 6
    y1, y2 = source["y"] + shift, target["y"] + shift
    if source["x"] == target["x"]:
        x1 = x2 = source["x"]
        bend = x1 - min(130, 30 + abs(y2 - y1) / 5)
    else:
        rightwards = source["x"] < target["x"]
        x1, x2 = source["x"] + source["width"] * rightwards, target["x"] + target["width"] * (not rightwards)
        bend = (x1 + x2) / 2
    along = 0.62  # where the weight is written; nearer the target, where edges from one node have parted
    x = (1 - along) ** 3 * x1 + 3 * along * (1 - along) * bend + along**3 * x2
    y = y1 + (y2 - y1) * (3 * along**2 - 2 * along**3)
    return {
        "path": f"M{x1} {y1} C{bend:.0f} {y1} {bend:.0f} {y2} {x2} {y2}",
        "colour": colour,
        "dashed": dashed,
        "thickness": round(0.7 + 5 * edge.get("attention", 0.15), 2),
        "x": round(x),
        "y": round(y),
        "title": f"{edge['relation']}: {source['short']} \u2192 {target['short']}",
        "into_response": bool(target.get("is_response")),
    }


def _relation(name: str, edges: list[dict[str, Any]]) -> dict[str, Any]:
    own = [edge for edge in edges if edge["relation"] == name]
    weights = [edge["attention"] for edge in own if "attention" in edge]
    return {
        "name": name,
        "colour": STYLES[name][0],
        "dashed": STYLES[name][1],
        "mean": sum(weights) / len(weights) if weights else None,
    }

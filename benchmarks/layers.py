"""The graph layer, forward and backward, beside DGL's and PyG's HGTConv; on a GPU, the kernels beside PyG's too."""

from collections.abc import Callable
from typing import Any

import torch
from timing import median_seconds

from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.schema import DEFAULT_SCHEMA, NODE_TYPES
from hetermpc.nn.edge_attention import EdgeIndex, edge_attention
from hetermpc.nn.fused_attention import fused_edge_attention
from hetermpc.nn.graph_attention import Edges, GraphAttention
from hetermpc.nn.graph_layer import GraphLayer
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.heap import reusing_memory


@reusing_memory()
def time_layers(graph: DGLGraph, width: int, heads: int, hardware: Hardware, rounds: int) -> dict[str, Any]:
    """Milliseconds. Every layer is `width` wide throughout, and has its indices made beforehand."""
    import dgl
    from torch_geometric.nn import HGTConv

    device = hardware.device
    states = {kind: torch.randn(graph.num_nodes(kind), width, device=device, requires_grad=True) for kind in NODE_TYPES}

    def both_ways(layer: torch.nn.Module, forward: Callable[[Any], Any]) -> Callable[[], None]:
        layer.to(device)

        def run() -> None:
            with hardware.autocast():
                outputs = forward(layer).values()
            torch.stack([output.float().square().sum() for output in outputs if len(output)]).sum().backward()
            layer.zero_grad()

        return run

    edges = hardware.move(Edges.of(graph, DEFAULT_SCHEMA))
    rivals = {
        name: both_ways(
            GraphLayer(DEFAULT_SCHEMA, width, heads, width // heads, fused=name == "triton"),
            lambda layer: layer(states, edges),
        )
        for name in ("ours", "triton")[: 1 + (device.type == "cuda")]
    }
    # What HGTConv computes: attention and one output map, without our second feed-forward map and our compression.
    core = torch.nn.ModuleDict({kind: torch.nn.Linear(width, width) for kind in NODE_TYPES})
    core["attention"] = GraphAttention(DEFAULT_SCHEMA, width, heads, width // heads)
    rivals["ours_as_hgt"] = both_ways(
        core,
        lambda core: {
            kind: core[kind](h) + states[kind] for kind, h in core["attention"](states, edges).items() if len(h)
        },
    )
    # The peers get only the types that this graph has, so that absent ones cost them nothing.
    relations = [relation for relation in graph.canonical_etypes if graph.num_edges(relation)]
    present = {kind: h for kind, h in states.items() if len(h)}
    indices = {relation: torch.stack(graph.edges(etype=relation)).to(device) for relation in relations}
    rivals["pyg"] = both_ways(
        HGTConv(width, width, (list(present), relations), heads), lambda layer: layer(present, indices)
    )
    if device.type == "cpu" and not hardware.bfloat16:  # DGL's wheel has no CUDA, and its typed product no bfloat16
        typed = dgl.edge_type_subgraph(graph, relations)
        flat, layer = (
            dgl.to_homogeneous(typed),
            dgl.nn.HGTConv(width, width // heads, heads, len(typed.ntypes), len(relations), 0),
        )
        types = (flat.ndata[dgl.NTYPE], flat.edata[dgl.ETYPE])
        rivals["dgl"] = both_ways(
            layer,
            lambda layer: {
                "all": layer(flat, torch.cat([states[kind] for kind in typed.ntypes]), *types, presorted=True)
            },
        )
    times = {name: 1000 * seconds for name, seconds in median_seconds(rivals, rounds).items()}
    peer = min(times["pyg"], times.get("dgl", times["pyg"]))
    ratios = {"ratio": peer / times["ours"], "ratio_as_hgt": peer / times["ours_as_hgt"]}
    return {"edges": graph.num_edges(), "width": width, **times, **ratios}


def time_kernels(graph: DGLGraph, width: int, heads: int, hardware: Hardware, rounds: int) -> dict[str, Any]:
    """Milliseconds for attention alone, and the kernels' largest difference from the torch version."""
    from torch_geometric.utils import scatter, softmax

    edges = hardware.move(Edges.of(graph, DEFAULT_SCHEMA).index)
    precision = torch.bfloat16 if hardware.bfloat16 else torch.float32
    tables = [
        (torch.randn(len(starts) - 1, heads, width // heads, device=hardware.device) / 3).to(precision).requires_grad_()
        for starts in (edges.target_starts, edges.source_starts, edges.source_starts)
    ]

    def pyg(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, edges: EdgeIndex) -> torch.Tensor:
        weights = softmax((queries[edges.targets] * keys[edges.sources]).sum(-1), edges.targets, num_nodes=len(queries))
        return scatter(weights[:, :, None] * values[edges.sources], edges.targets, dim_size=len(queries))

    def both_ways(attend: Callable[..., torch.Tensor]) -> Callable[[], list[torch.Tensor]]:
        return lambda: [mixed := attend(*tables, edges), *torch.autograd.grad(mixed.square().sum(), tables)]

    rivals = {"triton": both_ways(fused_edge_attention), "torch": both_ways(edge_attention), "pyg": both_ways(pyg)}
    pairs = zip(rivals["triton"](), rivals["torch"](), strict=True)
    error = max(((fused - plain).abs().max() / plain.abs().max()).item() for fused, plain in pairs)
    times = {name: 1000 * seconds for name, seconds in median_seconds(rivals, rounds).items()}
    return {
        "edges": graph.num_edges(),
        **times,
        "ratio": times["pyg"] / times["triton"],
        "largest_error": f"{error:.1e}",
    }

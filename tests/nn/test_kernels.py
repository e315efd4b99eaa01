"""The Triton kernels against the torch version: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from hetermpc.nn.edge_attention import EdgeIndex, edge_attention
from hetermpc.nn.fused_attention import fused_edge_attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
pytest.importorskip("triton")


def case(degrees, sources=5, heads=2, width=8, dtype=torch.float32):
    torch.manual_seed(0)
    targets = torch.arange(len(degrees)).repeat_interleave(torch.tensor(degrees))
    ends = torch.randint(max(1, sources - 1), targets.shape), targets[torch.randperm(len(targets))]  # one never sends
    tables = [
        torch.randn(rows, heads, width, device=DEVICE, dtype=dtype, requires_grad=True)
        for rows in (len(degrees), sources, sources)
    ]
    return tables, EdgeIndex.of(*(end.to(DEVICE) for end in ends), sources, len(degrees))


def with_gradients(attend, tables, edges):
    mixed = attend(*tables, edges)
    direction = torch.linspace(-1, 1, mixed.numel(), device=DEVICE).view(mixed.shape[::-1]).permute(2, 1, 0)
    return mixed, *torch.autograd.grad(mixed, tables, direction)


@pytest.mark.parametrize(
    "shape",
    [
        {"degrees": [0, 1, 3, 0, 16, 17]},
        {"degrees": [0, 0], "sources": 0},
        {"degrees": [1200, 1], "heads": 1},
        {"degrees": [2, 5], "width": 1},
        {"degrees": [2, 5], "width": 5, "heads": 3},
        {"degrees": [2, 5], "width": 96},
        {"degrees": [2, 0, 20], "dtype": torch.float16},
    ],
    ids=["mixed degrees", "no edges", "very high degree", "width 1", "width 5", "width 96", "half precision"],
)
def test_values_and_gradients_equal_the_torch_version(shape):
    tables, edges = case(**shape)
    tolerance = 1e-2 if "dtype" in shape else 1e-4
    fused, plain = (with_gradients(attend, tables, edges) for attend in (fused_edge_attention, edge_attention))
    torch.testing.assert_close(fused, plain, atol=tolerance, rtol=tolerance)


def test_huge_scores_stay_finite():
    (queries, *rest), edges = case([40, 2])
    fused, plain = (
        with_gradients(attend, [300 * queries, *rest], edges) for attend in (fused_edge_attention, edge_attention)
    )
    torch.testing.assert_close(fused, plain, atol=2e-2, rtol=1e-2)


def test_the_operator_is_well_formed_and_works_under_autocast_and_compile():
    tables, edges = case([0, 3, 2])
    index = (edges.sources, edges.target_starts, edges.targets_by_source, edges.source_starts)
    torch.library.opcheck(torch.ops.hetermpc.edge_attention, (*tables, *index))

    def projected(attend):
        def run(queries, keys, values, edges):
            with torch.autocast(DEVICE, torch.bfloat16):
                return attend(queries @ torch.eye(8, device=DEVICE), keys, values, edges)

        return run

    compiled = torch.compile(projected(fused_edge_attention), fullgraph=True, backend="aot_eager")
    fused, plain = (with_gradients(attend, tables, edges) for attend in (compiled, projected(edge_attention)))
    assert fused[0].dtype == torch.float32
    torch.testing.assert_close(fused, plain, atol=2e-2, rtol=2e-2)


def compile_for_gpus():
    import triton
    from triton.backends.compiler import GPUTarget

    from hetermpc.nn import kernels

    sizes = {"HEADS": 4, "WIDTH": 96, "LANES": 128, "EDGES": 16}
    kinds = dict.fromkeys(("sources", "targets", "starts"), "*i64") | dict.fromkeys(sizes, "constexpr")
    kinds |= dict.fromkeys(
        ("queries", "keys", "values", "query_gradients", "key_gradients", "value_gradients"), "*bf16"
    )
    for kernel in (kernels.forward, kernels.backward_by_target, kernels.backward_by_source):
        source = triton.compiler.ASTSource(kernel, {name: kinds.get(name, "*fp32") for name in kernel.arg_names}, sizes)
        for capability in (80, 90):
            built = triton.compile(source, GPUTarget("cuda", capability, 32), {"num_warps": 2})
            print(f"sm_{capability}" in built.asm["ptx"] and len(built.asm["cubin"]) > 0)


def test_the_kernels_compile_for_ampere_and_hopper(tmp_path):
    """In a new process, since this one has them in the interpreter."""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, check=False)
    assert result.stdout.split() == ["True"] * 6, result.stderr


if __name__ == "__main__":
    compile_for_gpus()

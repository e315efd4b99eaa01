"""Time graph building, the graph layer, training and generation, beside their peers and with peak memory.

usage: python benchmarks/speed.py [PART...] [--irc FOLDER]

The parts are build, layer, kernels, headline and variants; the default is all. Without --irc nothing is downloaded:
the corpora are generated and the backbones are built from configs. With it, `layer` and `headline` use its train/
and dev/ logs and the real BART-base. Needs `pip install '.[benchmarks]'`.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import generated
import numpy as np
import torch
from commands import command
from layers import time_kernels, time_layers
from peers import Stock, Texts
from timing import peak_gigabytes, seconds
from torch.utils.flop_counter import FlopCounterMode

import hetermpc
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.graphs.batching import cut, packed_by_thread
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.split import Split
from hetermpc.reports.tables import Table
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.heap import reusing_memory
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.settings.training import TrainConfig
from hetermpc.settings.variants import VARIANTS, variants_of
from hetermpc.training.run import new_model
from hetermpc.training.step import Updater

Row = dict[str, Any]
TOKENS, BATCH = 20, 16
_LENGTH = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS}


class Workshop:
    """The stores and backbones of one run of the benchmarks, each made when it is first needed."""

    def __init__(self, folder: Path, irc: Path | None) -> None:
        self.folder, self.irc = folder, irc
        self.scale = 10 if torch.cuda.is_available() else 1  # a GPU needs more work to be timed well

    def backbone(self, variant: str) -> str:
        family = {"paa": "gpt2", "prompt": "chat", "lora": "chat"}.get(variant, "bart")
        folder = self.folder / family
        return str(folder) if folder.exists() else generated.save_backbone(family, folder)

    def store(self, task: str, large: bool) -> Path:
        """Small inputs are threads of 4 messages, or 3 disclosures; large ones have 40, or 20."""
        folder = self.folder / f"{task}-{large}"
        if not folder.exists() and task == "reply":
            hetermpc.build_graphs(generated.chat_rows(12_000, 40 if large else 4), folder)
        elif not folder.exists():
            tables, speakers = generated.conflict_tables(4000, 20 if large else 3)
            hetermpc.build_graphs(tables, folder, speakers=speakers, task=task, selection="random")
        return folder

    @cached_property
    def conversations(self) -> Path:
        if self.irc is None:
            return self.store("reply", large=True)
        hetermpc.build_graphs(self.irc / "train", self.folder / "irc", test=self.irc / "dev")
        return self.folder / "irc"


def alone(work: Callable[..., Row], *arguments: Any) -> Row:
    """In a process of its own, so that its peak memory is its own."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__"])
    with context.Pool(1) as pool:
        return pool.apply(work, arguments)


def texts_of(split: Split, indices: list[int]) -> list[Texts]:
    examples = split.examples(indices, context=6)
    return [Texts([turn.text for turn in one.context], one.reference, list(one.disclosures)) for one in examples]


def time_stock(store: Path, backbone: str, steps: int, responses: int) -> Row:
    """Random batches of 16 in training, and of 32 in generation."""
    split, hardware = hetermpc.load_graphs(store)["train"], Hardware.choose()
    model, order = Stock(backbone, hardware.device, hardware.bfloat16), np.random.default_rng(1).permutation(len(split))
    first, *batches = (texts_of(split, indices) for indices in cut(order, BATCH)[: steps + 1])
    model.step(first[:2])
    row = {"train": steps * BATCH / seconds(lambda: list(map(model.step, batches))), "peak_gb": peak_gigabytes()}
    batches = [texts_of(split, indices) for indices in cut(order[:responses], 32)]
    model.generate(first[:1], 2)
    row["generate"] = responses / seconds(lambda: [model.generate(batch, TOKENS) for batch in batches])
    return row | {"one_response_s": seconds(lambda: model.generate(first[:1], TOKENS))}


def time_ours(store: Path, settings: Row, steps: int, responses: int) -> Row:
    hetermpc.tune_memory()
    graphs = hetermpc.load_graphs(store)
    model = new_model(TrainConfig.of(dict(VARIANTS[settings["variant"]].defaults) | settings), graphs)
    row: Row = {"train": None}
    if settings["variant"] != "prompt":
        split, size, updater = graphs["train"], model.config.batch_size, Updater(model, ProcessGroup())
        first, *batches = cut(packed_by_thread(split, size, np.random.default_rng(1)), size)[: steps + 1]
        updater.update(updater.prepare(split, [first[:2]]), 0)
        with reusing_memory():
            taken = seconds(lambda: [updater.update(updater.prepare(split, [one]), 1) for one in batches])
        row["train"] = steps * size / taken
    row["peak_gb"], test = peak_gigabytes(), graphs["test"]
    model.generate(test[:1], max_new_tokens=2)
    row["generate"] = len(test[:responses]) / seconds(lambda: model.generate(test[:responses], **_LENGTH))
    return row | {"one_response_s": seconds(lambda: model.generate(test[-1:], **_LENGTH))}


def count_work(store: Path, backbone: str) -> Row:
    """The matrix products of a training example, and how fast this machine does large ones."""
    graphs, hardware = hetermpc.load_graphs(store), Hardware.choose()
    config = TrainConfig(backbone=backbone, device="cpu", precision="float32")
    model, split = new_model(config, graphs), graphs["train"]
    batches = cut(packed_by_thread(split, BATCH, np.random.default_rng([config.seed, 0])), BATCH)[:30]
    model.network.train().to("meta")  # which counts without computing
    model.hardware = Hardware(torch.device("meta"), bfloat16=False)
    with FlopCounterMode(display=False) as counter:
        for indices in batches:
            model.network.objective(*model.batch(model.examples(split, indices)))[0].backward()
    size = 8192 if hardware.device.type == "cuda" else 2048
    square = torch.randn(
        size, size, device=hardware.device, dtype=torch.bfloat16 if hardware.bfloat16 else torch.float32
    )
    peak = 2 * size**3 / min(seconds(lambda: square @ square) for _ in range(12))
    return {"flops": counter.get_total_flops() / (len(batches) * BATCH), "peak": peak}


def build(shop: Workshop) -> Iterator[Row]:
    """`hetermpc build-graphs` on generated Reddit dumps, beside merely parsing them"""
    for shape, count in (("forum", 100_000), ("forum", 1_000_000), ("deep", 50_000), ("wide", 50_000)):
        dump = generated.write_reddit_dump(shop.folder / "RC.zst", count, shape)
        built = command("build-graphs", dump, "--out", shop.folder / "dump")
        started = time.perf_counter()
        assert sum(1 for _ in read_json_records(dump)) == built["utterances"] + sum(built["skipped"].values())
        row = {"shape": shape, "comments": count, "seconds": built["wall_seconds"], "peak_gb": built["peak_gb"]}
        row["parsing_seconds"] = time.perf_counter() - started
        if shape != "forum":
            options = ["--backbone", shop.backbone("graph"), "--max-examples", 2 * BATCH, "--overwrite"]
            trained = command("train", "--graphs", shop.folder / "dump", "--out", shop.folder / "run", *options)
            row["training_peak_gb"] = trained["peak_gb"]
        yield row


def _graphs(shop: Workshop) -> Iterator[Any]:
    """A training batch, a generation batch, and as many responses as give 100,000 edges."""
    split = hetermpc.load_graphs(shop.conversations)["train"]
    order = packed_by_thread(split, BATCH, np.random.default_rng(1))
    for count in (BATCH, 128):
        yield (graph := build_graph(split.examples(order[:count].tolist(), history=3)).graph)
    yield build_graph(split.examples(order[: 128 * 100_000 // graph.num_edges()].tolist(), history=3)).graph


def layer(shop: Workshop) -> Iterator[Row]:
    """One graph layer, forward and backward, in milliseconds"""
    usual, full = Hardware.choose(), Hardware.choose(precision="float32")  # DGL's layer runs in float32 alone
    for graph, rounds in zip(_graphs(shop), (15, 5, 3), strict=True):
        for width, heads, hardware in dict.fromkeys([(256, 4, full), (256, 4, usual), (768, 6, usual)]):
            yield {"hardware": str(hardware)} | alone(time_layers, graph, width, heads, hardware, rounds * shop.scale)


def kernels(shop: Workshop) -> Iterator[Row]:
    """Attention over edges alone, forward and backward, in milliseconds"""
    if not torch.cuda.is_available():
        yield {"kernels": "not measured: no GPU"}
        return
    for graph in _graphs(shop):
        yield time_kernels(graph, 256, 4, Hardware.choose(), 50)


def headline(shop: Workshop) -> Iterator[Row]:
    """`graph` through the command line, with the peer before and after; examples or responses a second"""
    store, run = shop.conversations, shop.folder / "headline"
    backbone = TrainConfig.backbone if shop.irc else shop.backbone("graph")
    peer = (time_stock, store, backbone, 8 * shop.scale, 128 * shop.scale)
    before = alone(*peer)
    options = ["--backbone", backbone, "--max-examples", 1600 * shop.scale, "--valid-examples", BATCH]
    trained = command("train", "--graphs", store, "--out", run, "--always-dropout", *options)  # as the peer has
    between = alone(*peer)
    lengths = ["--min-new-tokens", TOKENS, "--max-new-tokens", TOKENS]
    answered = command("generate", "--run", run, "--out", shop.folder / "responses.jsonl", *lengths)
    after, work = alone(*peer), alone(count_work, store, backbone)
    for name, ours, found, peers in (
        ("train", trained["examples_per_second"], trained, (before, between)),
        ("generate", answered["responses"] / answered["wall_seconds"], answered, (between, after)),
    ):
        rates = [one[name] for one in peers]
        row = {
            "job": name,
            "ours": ours,
            "peer_before": rates[0],
            "peer_after": rates[1],
            "ratio": 2 * ours / sum(rates),
        }
        share = {"percent_of_peak": 100 * ours * work["flops"] / work["peak"], "peak_gflops": work["peak"] / 1e9}
        yield row | {"host_peak_gb": found["peak_gb"]} | (share if name == "train" else {})


def variants(shop: Workshop) -> Iterator[Row]:
    """Every variant through the API; examples or responses a second, and their ratios to the stock model"""
    for task, names in ((task, variants_of(task)) for task in ("reply", "perspective")):
        for large in (False, True):
            store, steps, responses = shop.store(task, large), shop.scale, (32 if large else 16) * shop.scale
            peer = alone(time_stock, store, shop.backbone("graph"), steps, responses)
            place = {"task": task, "input": "large" if large else "small"}
            yield place | {"variant": "stock", **peer}
            designs = [{"variant": name} for name in names] + [{"variant": "graph", "fusion": "interleaved"}] * (
                task == "reply"
            )
            for design in designs:
                ours = alone(
                    time_ours, store, design | {"backbone": shop.backbone(design["variant"])}, steps, responses
                )
                is_comparable = not VARIANTS[design["variant"]].defaults  # those have other backbones
                ratios = {f"{job}_ratio": ours[job] / peer[job] for job in ("train", "generate") if is_comparable}
                yield place | {"variant": " ".join(design.values()), **ours, **ratios}


def main() -> None:
    hetermpc.tune_memory()  # the processes of the peers inherit its environment variables too
    parts = {part.__name__: part for part in (build, layer, kernels, headline, variants)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--irc", type=Path)
    parser.add_argument("--json", type=Path, help="a file to which each row is added as soon as it is measured")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= parts.keys():
        parser.error(f"the parts are {', '.join(parts)}")
    print(f"{Hardware.choose()}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    with tempfile.TemporaryDirectory() as folder:
        shop = Workshop(Path(folder), arguments.irc)
        for name in arguments.parts or parts:
            rows = []
            for row in parts[name](shop):
                rows.append(row)
                if arguments.json:
                    with arguments.json.open("a") as file:
                        print(json.dumps({"part": name, **row}), file=file)
            print(f"## {parts[name].__doc__}\n\n{Table(rows).markdown()}", flush=True)


if __name__ == "__main__":
    main()

"""The benchmarks' own code, on tiny inputs. Nothing here asserts a speed."""

import generated
import pytest
import quality
from support import SMALL, chat_rows, records_read

import hetermpc


@pytest.mark.parametrize(("shape", "depth"), [("deep", 50), ("wide", 1)])
def test_generated_dumps_have_their_shape(tmp_path, shape, depth):
    store = hetermpc.build_graphs(generated.write_reddit_dump(tmp_path / "RC.zst", 50, shape))
    assert records_read(store) == 51
    assert max(message["depth"] for message in hetermpc.inspect(store, "0")["messages"]) == depth


def test_the_quality_tables_report_what_their_runs_measured(backbones, tmp_path):
    graphs = hetermpc.build_graphs(chat_rows(40), tmp_path / "irc")
    settings = SMALL | {"backbone": backbones["llama"], "max_examples": 16}
    variants = {"irc-0-flat": quality.FLAT, "irc-0-graph": {"lr": 0.05, "warmup_steps": 0}}
    study = quality.Study(tmp_path, {name: quality.Job("irc", settings | own) for name, own in variants.items()})
    assert not any(study.tables().values())
    for name in variants:
        study.run(name)
    flat, graph = (hetermpc.load(tmp_path / name, "cpu", "float32").perplexity(graphs["test"]) for name in variants)
    first, second = study.tables()["The graph against flat text"]
    assert flat != pytest.approx(graph, rel=1e-3)
    assert first["perplexity"]["value"] == pytest.approx(flat, rel=1e-4)
    assert second["% of first"]["value"] == pytest.approx(100 * graph / flat, rel=1e-4)

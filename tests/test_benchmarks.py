"""The benchmarks' own code, on tiny inputs. Nothing here asserts a speed."""

import generated
import pytest
import quality
from support import SMALL, records_read

import hetermpc


@pytest.mark.parametrize(("shape", "depth"), [("deep", 50), ("wide", 1)])
def test_generated_dumps_have_their_shape(tmp_path, shape, depth):
    store = hetermpc.build_graphs(generated.write_reddit_dump(tmp_path / "RC.zst", 50, shape))
    assert records_read(store) == 51
    assert max(message["depth"] for message in hetermpc.inspect(store, "0")["messages"]) == depth


def test_the_quality_page_reports_what_its_jobs_measured(backbones, tmp_path, monkeypatch):
    train = hetermpc.train
    monkeypatch.setattr(
        hetermpc, "train", lambda *places, **own: train(*places, backbone=backbones["bart"], **SMALL | own)
    )
    graphs = hetermpc.build_graphs(generated.chat_rows(160, 4), tmp_path / "graphs")
    study = quality.Study(tmp_path, tmp_path, minutes=0)
    assert quality.sections(study)["equal_time"] == "Not measured yet.\n"
    for job in (quality.FIRST_FLAT, quality.FIRST_GRAPH, "probes", "guidance", "graph", "no graph layers", "no bias"):
        study.do(job)
    page = quality.sections(study)
    flat, graph = (
        hetermpc.load(tmp_path / job, "cpu", "float32").perplexity(graphs["test"])
        for job in (quality.FIRST_FLAT, quality.FIRST_GRAPH)
    )
    assert f"| {graph:.2f} [" in page["equal_time"]
    assert f"| {100 * graph / flat:.2f} [" in page["equal_time"]
    assert "The graph layers" in page["ablations"]
    assert "| history |" in page["probes"]
    assert "| recommended" in page["decoding"]

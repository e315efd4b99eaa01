import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import thread

import hetermpc
from hetermpc.graphs import schema
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.examples import Judgement
from hetermpc.graphs.export import to_networkx
from hetermpc.graphs.schema import CUSTOM_RELATIONS, Relation, new_schema, register_relation


@pytest.fixture
def register():
    yield lambda find_edges, **ends: register_relation("own", find_edges, **ends)
    CUSTOM_RELATIONS.unregister("own")


@pytest.fixture(scope="module")
def examples():
    rows = thread(("a", "", "x", "rain?"), ("b", "a", "y", "soup"), ("c", "b", "z", "the gold text"))
    return hetermpc.build_graphs(rows)["train"].examples()


def test_appending_a_built_in_relation_changes_no_saved_run(trained, graphs, monkeypatch):
    old = Path(__file__).parents[1] / "saved" / "format-2-reply" / "run"

    def perplexities():
        return [hetermpc.load(run, "cpu", "float32").perplexity(graphs["test"]) for run in (trained.path, old)]

    before = perplexities()
    monkeypatch.setattr(schema, "RELATIONS", (*schema.RELATIONS, Relation("utterance", "new", "utterance")))
    assert len(new_schema().relations) == 13
    assert perplexities() == before


def test_a_run_without_a_schema_has_its_latent_relations_after_the_first_twelve():
    names = [relation.name for relation in schema.saved_schema({}, latent=True).relations]
    assert names[11:] == ["disclosed-by", "latent-reply", "latent-replied-by", "latent-address", "latent-addressed-by"]


def test_a_registered_relation_gets_its_edges_in_each_example_of_a_batch(register, examples):
    register(lambda example: [(example.context[0], example.response.speaker)], target="interlocutor")
    sources, targets = build_graph(examples, new_schema(custom=["own"])).graph.edges(etype="own")
    assert (sources.tolist(), targets.tolist()) == ([0, 2], [1, 4])


def test_a_registered_relation_is_never_shown_the_answer(register, examples):
    shown = []
    register(lambda example: shown.append(repr(example)) or [])
    build_graph([replace(examples[1], verdict="the gold verdict", earlier=(examples[1],))], new_schema(custom=["own"]))
    assert "soup" in shown[0]
    assert "gold" not in shown[0]


def test_mistakes_with_relations_are_explained(register, examples):
    register(lambda example: [("nobody", example.response)], source="interlocutor")
    with pytest.raises(hetermpc.InputError, match="'nobody', which is no interlocutor"):
        build_graph(examples, new_schema(custom=["own"]))
    with pytest.raises(hetermpc.InputError, match="cannot be called 'reply'"):
        register_relation("reply", list)
    with pytest.raises(hetermpc.InputError, match="no node type is 'person'"):
        register_relation("knows", list, source="person")
    with pytest.raises(hetermpc.InputError, match="Unknown relation 'knows'"):
        new_schema(custom=["knows"])
    with pytest.raises(hetermpc.InputError, match="'own' from utterance to utterance, which is not registered"):
        schema.saved_schema({"schema": {"relations": [["utterance", "own", "utterance"]]}}, latent=False)


def test_each_judgement_is_a_node_that_reaches_the_author_and_the_response(conflicts):
    judgements = (Judgement("rain", "NTA"), Judgement("rain", "NTA"), Judgement("soup", "YTA"))
    graph = to_networkx(replace(conflicts["train"].examples([0])[0], judgements=judgements))
    assert [graph.nodes[f"judgement:{n}"]["label"] for n in range(3)] == ["NTA: rain", "NTA: rain", "YTA: soup"]
    targets = {relation: target for _, target, relation in graph.out_edges("judgement:2", data="relation")}
    assert targets == {"judged-by": "interlocutor:1", "precedent": "utterance:1"}


def test_importing_dgl_leaves_the_environment_as_it_was():
    program = (
        "import os, sys, torch; before = dict(os.environ); import hetermpc.graphs.dgl_import;"
        "print(before == dict(os.environ), 'dgl.graphbolt' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "DGLBACKEND"}
    output = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True).stdout
    assert output == "True False\n"

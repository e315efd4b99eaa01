"""Runs the code of docs/extending.md, with a local backbone in place of the one that it downloads."""

import json
import math
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import hetermpc
from hetermpc.data_loaders.inputs.formats import READERS
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.schema import CUSTOM_RELATIONS
from hetermpc.settings.variants import VARIANTS

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text("utf-8")
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.+?)```", PAGE, re.DOTALL))
DOWNLOADED = "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="module")
def study(backbones, tmp_path_factory):
    """The folder and the variables that the page's script leaves. Its additions are then unregistered."""
    folder = tmp_path_factory.mktemp("lab")
    for name, code in FILES.items():
        (folder / name).write_text(code.replace(DOWNLOADED, backbones["bert"]), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        try:
            variables = runpy.run_path("study.py")
            model = variables["model"]
            graph = build_graph(model.examples(variables["graphs"]["test"], [1]), model.network.schema).graph
            perplexity = model.perplexity(variables["graphs"]["test"])
        finally:
            for registry, name in ((READERS, "chat"), (CUSTOM_RELATIONS, "quotes"), (VARIANTS, "marked")):
                registry.unregister(name)
    return folder, model, graph, perplexity


def test_each_addition_takes_under_40_lines():
    assert [len(FILES[f"lab_{name}.py"].splitlines()) < 40 for name in ("reader", "relation", "variant")] == [True] * 3


def test_the_script_trains_and_reloads_with_all_three(study):
    folder, model, graph, perplexity = study
    assert type(model.network).__name__ == "Marked"
    assert [ends.tolist() for ends in graph.edges(etype="quotes")] == [[0], [1]]
    assert len(model.network.graph.layers[0].attention.message) == 13
    assert math.isfinite(perplexity)
    with pytest.raises(hetermpc.InputError, match="marked"):
        hetermpc.load(folder / "run")


def test_the_commands_find_all_three_by_their_entry_points(study, backbones):
    folder = study[0]
    # What `pip install` writes for the page's pyproject.toml.
    plugins = tomllib.loads(FILES["pyproject.toml"])["project"]["entry-points"]["hetermpc.plugins"]
    (installed := folder / "lab_additions-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: lab-additions\nVersion: 1.0\n")
    lines = [f"{name} = {module}" for name, module in plugins.items()]
    (installed / "entry_points.txt").write_text("\n".join(["[hetermpc.plugins]", *lines]))

    page = PAGE.replace(DOWNLOADED, backbones["bert"])
    commands = [shlex.split(line) for line in re.findall(r"^python -m hetermpc (.+)", page, re.MULTILINE)]
    # The tiny tokenizer that stands in for BERT's knows few words.
    program = "from hetermpc.models import coverage\ncoverage.MOST_UNKNOWN = 1.0\n"
    program += f"from hetermpc.cli import main\nfor words in {commands}: main(words, standalone_mode=False)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *filter(None, sys.path)])}
    subprocess.run([sys.executable, "-c", program], cwd=folder, env=environment, check=True)
    schema = json.loads((folder / "run2" / "run.json").read_text())["network"]["schema"]
    assert schema["relations"][-1] == ["utterance", "quotes", "utterance"]
    assert len((folder / "responses.jsonl").read_text().splitlines()) == 6

import os

import pytest
import torch

if not torch.cuda.is_available():  # Triton reads this when it is first imported
    os.environ.setdefault("TRITON_INTERPRET", "1")

from hypothesis import settings
from support import CAUSAL_FAMILIES, FAMILIES, SMALL, chat_rows, conflict_tables, save_backbone

import hetermpc

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the models are too small to gain from more


@pytest.fixture(autouse=True)
def embedding_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("hetermpc.data_loaders.people.embeddings.cache_folder", lambda: folder)


@pytest.fixture(scope="session")
def conflicts(tmp_path_factory):
    *tables, histories = conflict_tables()
    folder = tmp_path_factory.mktemp("conflicts")
    return hetermpc.build_graphs(tables, folder, histories=histories, task="perspective", selection="random")


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    return {
        family: save_backbone(family, tmp_path_factory.mktemp(family))
        for family in (*FAMILIES, *CAUSAL_FAMILIES, "chat")
    }


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    speakers = [{"speaker": "p0", "disclosures": ["i keep a blue desk", "i am slow"]}]
    return hetermpc.build_graphs(chat_rows(), tmp_path_factory.mktemp("graphs"), speakers=speakers)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, backbones, graphs):
    return hetermpc.train(graphs, tmp_path_factory.mktemp("run"), backbone=backbones["bart"], epochs=2, **SMALL)


@pytest.fixture(autouse=True, scope="session")
def tiny_vocabularies():
    """The tiny tokenizers know a few dozen words, which `train` would refuse on any real text."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hetermpc.models.coverage.MOST_UNKNOWN", 1.0)
        yield

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SMALL, chat_rows

import hetermpc
from hetermpc.graphs import store_folder


def named_rows():
    return [row | {"speaker": f"Marguerite{row['speaker']}"} for row in chat_rows()]


def fingerprints_in(folder):
    return {file.stem.split("-")[1] for file in folder.glob("*.arrow")}


def shows_names(folder):
    return any(b"Marguerite" in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def run(backbones, tmp_path):
    """A finished run, far from its store."""
    graphs = hetermpc.build_graphs(named_rows(), tmp_path / "data/store")
    return hetermpc.train(graphs, tmp_path / "lab/run", backbone=backbones["bart"], max_examples=1, **SMALL).path


def test_building_again_before_training_replaces_the_tables(tmp_path):
    hetermpc.build_graphs(named_rows(), tmp_path)
    assert shows_names(tmp_path)
    store = hetermpc.build_graphs(named_rows(), tmp_path, pseudonymize=True)
    assert fingerprints_in(tmp_path) == {store.fingerprint}
    assert not shows_names(tmp_path)


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_interrupted_build_leaves_no_names_for_a_later_one(tmp_path, monkeypatch, is_killed):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store_folder, "write_manifest", lambda *_: 1 / 0)
        if is_killed:
            patch.setattr(store_folder, "_remove_other_builds", lambda *_: None)
            (tmp_path / ".half.partial").write_text("Marguerite")
        hetermpc.build_graphs(named_rows(), tmp_path)
    assert shows_names(tmp_path) == is_killed
    hetermpc.build_graphs(named_rows(), tmp_path, pseudonymize=True)
    assert not shows_names(tmp_path)


def test_a_run_keeps_its_tables_through_later_builds_until_it_is_deleted(run, tmp_path, caplog):
    folder, before = tmp_path / "data/store", hetermpc.load(run).perplexity("test")
    for seed in (1, 2):
        latest = hetermpc.build_graphs(chat_rows(seed=seed), folder)
    assert "keeps its earlier tables" in caplog.text
    assert hetermpc.load(run).perplexity("test") == before
    assert hetermpc.load_graphs(folder).fingerprint == latest.fingerprint
    assert len(fingerprints_in(folder)) == 2
    shutil.rmtree(run)
    hetermpc.build_graphs(chat_rows(seed=2), folder)
    assert fingerprints_in(folder) == {latest.fingerprint}
    assert not shows_names(folder)


def test_a_more_private_build_neither_keeps_nor_deletes_a_runs_tables(run, tmp_path):
    folder, before = tmp_path / "data/store", hetermpc.load(run).graphs.fingerprint
    for privacy in ({"pseudonymize": True}, {"exclude_speakers": ["Margueritep1"]}):
        with pytest.raises(hetermpc.InputError, match=r"the run .*run needs.*another folder"):
            hetermpc.build_graphs(named_rows(), folder, **privacy)
    assert fingerprints_in(folder) == {before}


def test_builds_at_once_take_turns(tmp_path):
    stores = [hetermpc.build_graphs(chat_rows(seed=seed)) for seed in range(4)] * 3
    with ThreadPoolExecutor(4) as pool:
        saved = list(pool.map(lambda store: store.save(tmp_path), stores))
    assert [store.fingerprint for store in saved] == [store.fingerprint for store in stores]
    assert fingerprints_in(tmp_path) == {hetermpc.load_graphs(tmp_path).fingerprint}

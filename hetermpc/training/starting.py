"""The model before its first step: a pretrained backbone with new layers, or a trained run's weights."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.origin import Origin
from hetermpc.models.coverage import require_known_text
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import KnownSpeakers
from hetermpc.runs.paths import absolute_if_folder
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.training import TrainConfig
from hetermpc.training.earlier_run import EarlierRun
from hetermpc.variants import variant_class

_COUNTS = ("conversations", "utterances", "speakers", "examples", "disclosures")


def new_model(config: TrainConfig, store: GraphStore, earlier: EarlierRun | None = None) -> Model:
    """The model that training starts from, with the settings that depend on the data filled in."""
    place = str(store.path or "The graph store")
    if config.task not in (None, store.task):
        raise InputError(f"{place}: built for the {store.task} task. Build it with --task {config.task}.")
    config = replace(config, task=store.task, backbone=absolute_if_folder(config.backbone))
    hardware = Hardware.choose(config.device, config.precision)
    if config.kernels == "triton" and (hardware.device.type != "cuda" or not find_spec("triton")):
        raise InputError(f"The Triton kernels need a GPU and Triton, and this is {hardware}. Leave --kernels out.")
    train = store["train"].require_examples()
    personas = train.personas()
    if config.steering is None:  # it is how a person reaches the output, and with nothing known of them it is noise
        knows_people = personas or len(store.tables["disclosures"]) or store.task == "perspective"
        config = replace(config, steering=1.0 if knows_people else 0.2)
    variant = variant_class(config, earlier.manifest["network"] if earlier else None)
    known_speakers = KnownSpeakers(PersonaIndex.of(personas), variant.authors_to_learn(train.column("speaker")))
    torch.manual_seed(config.seed)
    if earlier:
        earlier.refuse_leaks(store)
        network = earlier.network(config, known_speakers, hardware)
    else:
        network = variant.start(config, known_speakers)
    require_known_text(network, train.column("text"), place)
    if config.lr is None:
        network.config = config = replace(config, lr=network.default_rate)
    model = Model(config, network, known_speakers, _origin(store, earlier.lineage() if earlier else []), hardware)
    model.graphs = store
    model.fit_verdicts(store)
    return model


def _origin(store: GraphStore, started_from: list[dict[str, Any]]) -> Origin:
    settings = dict(store.manifest["settings"])
    if settings.get("embedder"):
        settings["embedder"] = absolute_if_folder(settings["embedder"])
    counts = {name: store.summary[name] for name in _COUNTS if name in store.summary}
    counts["is_sample"] = bool(store.manifest.get("is_sample"))
    path = str(store.path.resolve()) if store.path else None
    return Origin(path, store.fingerprint, settings, counts, started_from)

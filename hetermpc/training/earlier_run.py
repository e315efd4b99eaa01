"""`--init-from`: a trained run as the start of a new one, on data that may have other people."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.origin import Origin
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.runs.folder import best_weights, empty_network, saved_speakers
from hetermpc.runs.formats import read_run
from hetermpc.runs.hub import run_folder
from hetermpc.runs.paths import absolute_if_folder
from hetermpc.runs.tensors import take_off_file
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.progress import log
from hetermpc.settings.backbone import InputSettings, ModelSettings
from hetermpc.settings.graph import GraphSettings
from hetermpc.settings.training import TrainConfig

_SHORTEST_TELLING_EXCHANGE = 30  # characters; shorter ones, such as "hi" and "hello", recur by chance


class EarlierRun:
    """A run whose best weights a new training starts from."""

    def __init__(self, run: PathLike) -> None:
        self.name, self.folder = str(run), run_folder(run)
        self.manifest = read_run(self.folder)
        self.config = TrainConfig.of(self.manifest["config"])

    def settings(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The new run's settings: this run's model and inputs, with what the user chose for the rest."""
        fixed = (ModelSettings.names() | GraphSettings.names()) - InputSettings.names()
        inherited = {name: getattr(self.config, name) for name in fixed | InputSettings.names()}
        for name in sorted(chosen.keys() & fixed):
            if chosen[name] != inherited[name]:
                raise InputError(
                    f"{self.name} has {name} {inherited[name]}, not {chosen[name]}, and a run that starts from it "
                    "keeps its architecture. Leave the option out."
                )
        return inherited | dict(chosen)

    def lineage(self) -> list[dict[str, Any]]:
        """This run and those that it started from, each with its store."""
        origin = Origin(**self.manifest["graphs"])
        own = {"run": absolute_if_folder(self.name), "path": origin.path, "fingerprint": origin.fingerprint}
        return [own, *origin.started_from]

    def refuse_leaks(self, store: GraphStore) -> None:
        """Refuse data whose held-out examples these weights have been trained on."""
        for earlier in self.lineage():
            if earlier["fingerprint"] == store.fingerprint:  # the same splits
                continue
            try:
                learnt = _exchanges(Origin(earlier["path"], earlier["fingerprint"], {}).open()["train"])
            except InputError:
                log.warning("The data of %s is not here, so nothing shows if it overlaps yours.", earlier["run"])
                continue
            for split in ("test", "valid"):
                if leaked := learnt & _exchanges(store[split]):
                    raise InputError(
                        f"{store.path or 'The graph store'}: {earlier['run']} was trained on {len(leaked)} of its "
                        f"{split} examples, such as message {min(leaked)[0]!r}, so scores would be too good. Build it "
                        "with --valid and --test files that this run has not seen, or leave --init-from out."
                    )

    def network(self, config: TrainConfig, known_speakers: KnownSpeakers, hardware: Hardware) -> Responder:
        """This run's network for other people. Those whom it knew keep their rows, and the rest start anew."""
        weights = best_weights(self.folder, self.manifest)
        old_rows = self._empty(self.config, saved_speakers(self.manifest), hardware).named_rows()
        network = self._empty(config, known_speakers, hardware)
        try:
            for name, rows in network.named_rows().items():
                weights[name] = _carried_over(weights[name], old_rows[name], network.weights()[name], rows)
            network.load_weights(weights, assign=True)
        except (RuntimeError, KeyError):
            changed = [name for name in InputSettings.names() if getattr(config, name) != getattr(self.config, name)]
            remedy = f"Leave out {', '.join(sorted(changed))}" if changed else "Copy the whole run folder again"
            raise InputError(f"The weights of {self.name} do not fit these settings. {remedy}.") from None
        take_off_file(parameter for parameter in network.parameters() if parameter.requires_grad)
        for module in network.modules():
            if config.dropout is not None and isinstance(module, nn.Dropout):
                module.p = config.dropout
        return network

    def _empty(self, config: TrainConfig, known_speakers: KnownSpeakers, hardware: Hardware) -> Responder:
        return empty_network(self.folder, self.manifest, config, known_speakers, hardware)


def _carried_over(old: Tensor, old_rows: Sequence[Hashable], new: Tensor, new_rows: Sequence[Hashable]) -> Tensor:
    old_places = {name: row for row, name in enumerate(old_rows)}
    shared = [(row, old_places[name]) for row, name in enumerate(new_rows) if name in old_places]
    targets, sources = torch.tensor(shared, dtype=torch.long).reshape(-1, 2).T
    return new.detach().cpu().index_copy(0, targets, old[sources])


def _exchanges(split: Split) -> set[tuple[str, str, str]]:
    """Each example by its id, the text that it answers and its own text, which stay the same in any build."""
    parents = split.store.messages["text"].take(split.store.parents[split.rows]).to_pylist()
    exchanges = zip(split.column("id"), parents, split.column("text"), strict=True)
    return {exchange for exchange in exchanges if len(exchange[1]) + len(exchange[2]) >= _SHORTEST_TELLING_EXCHANGE}

"""One update. Nothing here reads a number back from the device."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.models.responder import Responder
from hetermpc.nn.linear import forget_conversions
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.training.optimizer import make_optimizer, require_scaled_steps, scaled_step
from hetermpc.training.passes import split_into_passes

_GPU_PASS_FACTOR = 8  # a GPU has more memory for activations, and needs large passes to be busy


class Pass(NamedTuple):
    """What one forward and backward pass reads. It stays on the CPU until its turn."""

    inputs: Any
    targets: Any
    token_weights: Tensor | None  # [N], unless all tokens count alike
    counts: bool  # a process with no share of a batch repeats another's example, for nothing, to stay in step


class _Objective(nn.Module):
    """DistributedDataParallel sees only what passes through `forward`."""

    def __init__(self, network: Responder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Pass) -> tuple[Tensor, Tensor]:
        """What is minimised, and the plain negative log-likelihood."""
        if batch.token_weights is None:
            return self.network.objective(batch.inputs, batch.targets)
        logits = self.network.logits(batch.inputs, batch.targets).float()
        losses = nn.functional.cross_entropy(logits, batch.targets.labels, reduction="none")
        return (losses * batch.token_weights).sum(), losses.sum()


class Updater:
    """Turns a step's examples into one change of the weights."""

    def __init__(self, model: Model, processes: ProcessGroup) -> None:
        network, device = model.network, model.hardware.device
        require_scaled_steps(device)
        self.model, self.processes, self.optimizer = model, processes, make_optimizer(network)
        self.dropouts = [module for module in network.modules() if isinstance(module, nn.Dropout)]
        usual_budget = network.pass_tokens * (1 if device.type == "cpu" else _GPU_PASS_FACTOR)
        self.pass_tokens = usual_budget if model.config.pass_tokens is None else model.config.pass_tokens
        self.objective: Any = _Objective(network)
        if processes.size > 1:  # a batch without personas leaves their layers unused
            self.objective = DistributedDataParallel(
                self.objective, find_unused_parameters=True, gradient_as_bucket_view=True
            )
        if model.config.recompute:
            network.recompute_activations()

    def prepare(self, split: Split, batches: Sequence[list[int]]) -> list[Pass]:
        """This process's share of each batch. So a step holds the same examples however many processes there are."""
        passes = []
        for batch in batches:
            own = batch[self.processes.share(len(batch))]
            examples = self.model.examples(split, own or batch[:1])
            for part in split_into_passes(examples, self.model.network.token_counts, self.pass_tokens):
                passes.append(self._pass(part, counts=bool(own)))
        return passes

    def _pass(self, examples: Sequence[Example], counts: bool) -> Pass:
        network = self.model.network
        inputs, targets = network.batch(examples, [network.target(example) for example in examples])
        return Pass(inputs, targets, self.model.token_weights(examples), counts)

    def update(self, passes: Sequence[Pass], step: int, with_dropout: bool = True) -> Tensor:
        """Returns the summed loss and the number of tokens, over all processes. The loss is NaN if the step failed."""
        seeds = np.random.SeedSequence([self.model.config.seed, step, self.processes.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        self.model.network.train()
        for module in self.dropouts:
            module.train(with_dropout)
        forget_conversions()  # of the weights as they were at the last validation
        totals = self.processes.total(self._add_up_gradients(passes))
        failed = self._apply_gradients(*totals)
        return totals.masked_fill(failed, torch.nan)

    def _add_up_gradients(self, passes: Sequence[Pass]) -> Tensor:
        """Only the last pass exchanges gradients, so processes may differ in how many passes they make."""
        hardware = self.model.hardware
        totals = torch.zeros(2, device=hardware.device)  # loss, tokens
        for batch in passes:
            keeps_gradients = self.processes.size > 1 and batch is not passes[-1]
            with self.objective.no_sync() if keeps_gradients else nullcontext():
                with hardware.autocast():
                    objective, loss = self.objective(hardware.move(batch))
                (objective * batch.counts).backward()
            totals[0] += loss.detach() * batch.counts
            totals[1] += len(batch.targets.labels) * batch.counts
        return totals

    def _apply_gradients(self, loss: Tensor, tokens: Tensor) -> Tensor:
        """Step on the mean gradient, clipped. Returns whether it was not finite, in which case nothing changed."""
        clip = self.model.config.clip
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        divisor = tokens / self.processes.size  # the gradients are sums over tokens, averaged over processes
        norm = torch.nn.utils.get_total_norm(gradients) / divisor
        failed = ~torch.isfinite(loss + norm)
        clipping = (norm / clip).clamp(min=1) if clip else 1
        scaled_step(self.optimizer, divisor * clipping, skip=failed)
        self.optimizer.zero_grad()
        return failed

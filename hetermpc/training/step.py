"""One update. Nothing here reads a number back from the device."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.models.responder import Responder
from hetermpc.nn.linear import forget_conversions
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.training.optimizer import make_optimizer


class Prepared(NamedTuple):
    inputs: Any
    targets: Any
    counts: bool  # a process with no share of a batch repeats another's example, for nothing, to stay in step


class _Objective(nn.Module):
    """DistributedDataParallel sees only what passes through `forward`."""

    def __init__(self, network: Responder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Prepared) -> tuple[Tensor, Tensor]:
        return self.network.objective(batch.inputs, batch.targets)


class Updater:
    def __init__(self, model: Model, processes: ProcessGroup) -> None:
        self.model, self.processes, self.optimizer = model, processes, make_optimizer(model.network)
        self.objective: Any = _Objective(model.network)
        self.dropouts = [module for module in model.network.modules() if isinstance(module, nn.Dropout)]
        if processes.size > 1:  # a batch without personas leaves their layers unused
            self.objective = DistributedDataParallel(self.objective, find_unused_parameters=True)
        if model.config.recompute:
            model.network.recompute_activations()

    def prepare(self, split: Split, batches: Sequence[list[int]]) -> list[Prepared]:
        """This process's share of each batch. So a step holds the same examples however many processes there are."""
        shares = [(batch[self.processes.share(len(batch))], batch) for batch in batches]
        return [
            Prepared(*self.model.batch(self.model.examples(split, own or batch[:1])), bool(own))
            for own, batch in shares
        ]

    def update(self, prepared: Sequence[Prepared], step: int, with_dropout: bool = True) -> Tensor:
        """Returns the summed loss and the number of tokens, over all processes. The loss is NaN if the step failed."""
        config, hardware, processes = self.model.config, self.model.hardware, self.processes
        torch.manual_seed(int(np.random.SeedSequence([config.seed, step, processes.rank]).generate_state(1)[0]))
        self.model.network.train()
        for module in self.dropouts:
            module.train(with_dropout)
        forget_conversions()  # of the weights as they were at the last validation
        totals = torch.zeros(2, device=hardware.device)
        for batch in prepared:
            with self.objective.no_sync() if processes.size > 1 and batch is not prepared[-1] else nullcontext():
                with hardware.autocast():
                    objective, loss = self.objective(batch)
                (objective * batch.counts).backward()
            totals[0] += loss.detach() * batch.counts
            totals[1] += len(batch.targets.labels) * batch.counts
        # The gradients are sums over tokens, averaged over processes. The fused optimizer divides them as it goes,
        # which takes the mean over all tokens and clips it without a pass of its own.
        divisor = processes.total(totals)[1] / processes.size
        gradients = [found.grad for group in self.optimizer.param_groups for found in group["params"]]
        norm = torch.nn.utils.get_total_norm([found for found in gradients if found is not None]) / divisor
        failed = ~torch.isfinite(totals[0] + norm)
        clipping = (norm / config.clip).clamp(min=1) if config.clip else 1
        vars(self.optimizer).update(grad_scale=divisor * clipping, found_inf=failed.float())
        self.optimizer.step()
        self.optimizer.zero_grad()
        return totals.masked_fill(failed, torch.nan)

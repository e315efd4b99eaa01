"""A short path from an author's past to their verdict, and the calibrated mix of it with the network's own.

A network needs far more than a few thousand examples to learn which of an author's judgements concern a similar
situation. The head is a multinomial logistic regression that is given that similarity. With z the situation's
vector, z_j and y_j the vector and label of each earlier judgement, and u the mean vector of the disclosures:

    logit_k = w_k . [1, z] + w'_k . [1, z] / (1 + judgements)     the situation, and more so for a newcomer
            + a . votes_k                                         labels on situations near z, at three radii
            + z' M h_k,  h_k ~ sum_j (1[y_j = k] - 1/K) z_j       what labels on other subjects say about this one
            + [1, z]' D_k u                                       what the author has disclosed

    probabilities = softmax(alpha log p_network + beta log softmax(logit))

The weights of the logit are fitted on `train`, and alpha and beta on `valid`.

Shapes: R examples, K labels, J judgements of all examples, W the width of a text's vector.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from torch import Tensor
from torch.nn import functional

from hetermpc.graphs.examples import Example
from hetermpc.inference.text_space import WIDTH, TextEncoder, TextSpace

_RADII = (0.3, 0.6, 0.8)  # the cosine at which a judgement has half a vote
_SOFTNESS = 0.07  # of that threshold
# The standard deviation of each weight's Gaussian prior. They were chosen by cross-validation on training data.
_PRIOR_SCALES = {"situation": 0.5, "votes": 1.0, "transfer": 2.0, "disclosures": 0.7}
_EVEN_MIX = (0.5, 0.5)  # alpha and beta before any calibration
_MIX_PRIOR_SCALE = 0.5  # keeps them sane when `valid` has only a few examples


class Evidence(NamedTuple):
    """What the head reads of a batch of examples."""

    situation: Tensor  # [R, 2 (1 + W)]
    votes: Tensor  # [R, K, 2 radii]
    leanings: Tensor  # [R, K, W] the h_k
    disclosures: Tensor  # [R, W]


@dataclass(frozen=True)
class VerdictHead:
    """Made by `fit`. It reads an example's situation, judgements and disclosures, and never its verdict or comment."""

    labels: tuple[str, ...]
    has_comments: bool  # whether the network learnt to write any
    encoder: TextEncoder
    situations: TextSpace
    disclosures: TextSpace
    weights: dict[str, Tensor] = field(default_factory=dict)
    mix: tuple[float, float] = _EVEN_MIX

    @classmethod
    def fit(
        cls, examples: Sequence[Example], embedder: str | None, has_comments: bool = True, reads_text: bool = True
    ) -> "VerdictHead":
        """The head of these training examples. Unless it `reads_text`, it learns only how common each label is."""
        encoder = TextEncoder(embedder)
        read = examples if reads_text else ()
        situations = TextSpace.of([example.parent.text for example in read], encoder)
        disclosures = TextSpace.of([text for example in read for text in example.disclosures], encoder)
        head = cls(examples[0].labels, has_comments, encoder, situations, disclosures)
        # Judgements explain so much that little would be learnt of disclosures, which are all that a newcomer has.
        as_newcomers = [
            replace(example, judgements=()) for example in read if example.judgements and example.disclosures
        ]
        lessons = [*examples, *as_newcomers]
        gold = torch.tensor([head.labels.index(str(example.verdict)) for example in lessons])
        return replace(head, weights=_fitted_weights(head.evidence(lessons), gold))

    def evidence(self, examples: Sequence[Example]) -> Evidence:
        """The features of the equation above."""
        reads_text = bool(len(self.situations.centre))
        judgements = [
            (row, judgement)
            for row, example in enumerate(examples)
            for judgement in example.judgements
            if reads_text and judgement.label in self.labels
        ]
        owners = np.array([row for row, _ in judgements], int)  # [J]
        given = np.eye(len(self.labels))[[self.labels.index(judgement.label) for _, judgement in judgements]]  # [J, K]
        texts = [example.parent.text for example in examples] + [judgement.situation for _, judgement in judgements]
        z, earlier = np.split(self.situations.vectors(texts, self.encoder), [len(examples)])  # [R, W], [J, W]

        similarity = (z[owners] * earlier).sum(1)
        nearness = expit((similarity[:, None] - np.array(_RADII)) / _SOFTNESS)  # [J, radii]
        counts = _sum_by(owners, given[:, :, None] * nearness[:, None], len(examples))  # [R, K, radii]
        totals = counts.sum(1, keepdims=True)
        votes = np.concatenate([3 * counts / (totals + 0.5), np.log1p(counts)], 2)

        centred = given - 1 / len(self.labels)
        leanings = _sum_by(owners, centred[:, :, None] * earlier[:, None], len(examples))  # [R, K, W]
        leanings /= np.linalg.norm(leanings, axis=(1, 2), keepdims=True) * np.sqrt(2) + 0.5
        leanings /= 1 + totals[:, :, -1:]  # other subjects matter less once the author has judged this one

        situation = np.column_stack([np.ones(len(z)), z])
        newness = 1 / (1 + np.bincount(owners, minlength=len(examples)))
        situation = np.hstack([situation, situation * newness[:, None]])
        return Evidence(*map(torch.from_numpy, (situation, votes, leanings, self._disclosed(examples))))

    def _disclosed(self, examples: Sequence[Example]) -> np.ndarray:
        """[R, W] the mean of each author's disclosures, shrunk towards zero where they have few."""
        counts = np.array([len(example.disclosures) for example in examples])
        texts = [text for example in examples for text in example.disclosures]
        owners = np.repeat(np.arange(len(examples)), counts)
        return _sum_by(owners, self.disclosures.vectors(texts, self.encoder), len(examples)) / (counts[:, None] + 1)

    def log_probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        """[R, K] by the head alone."""
        return log_softmax(_logits(self.weights, self.evidence(examples)).numpy(), 1)

    def probabilities(self, examples: Sequence[Example], network: np.ndarray) -> np.ndarray:
        """[R, K] the calibrated mix with the `network`'s [R, K] log-probabilities."""
        alpha, beta = self.mix
        return softmax(alpha * network + beta * self.log_probabilities(examples), 1)

    def calibrated(self, examples: Sequence[Example], network: np.ndarray) -> "VerdictHead":
        """The head with the mix under which these held-out verdicts are likeliest."""
        known = [row for row, example in enumerate(examples) if example.verdict in self.labels]
        gold = np.array([self.labels.index(str(examples[row].verdict)) for row in known], int)
        experts = np.stack([network, self.log_probabilities(examples)], 2)[known]  # [R, K, 2]

        def loss(mix: np.ndarray) -> float:
            prior = np.square((mix - _EVEN_MIX) / _MIX_PRIOR_SCALE).sum() / 2
            return prior - log_softmax(experts @ mix, 1)[np.arange(len(gold)), gold].sum()

        alpha, beta = minimize(loss, _EVEN_MIX, bounds=[(0, None)] * 2).x.tolist()
        return replace(self, mix=(alpha, beta))

    def describe(self) -> dict[str, Any]:
        """All but its tensors, for run.json."""
        embedder = self.encoder.embedder
        return {
            "labels": list(self.labels),
            "has_comments": self.has_comments,
            "embedder": embedder.name if embedder else None,
            "network_weight": self.mix[0],
            "head_weight": self.mix[1],
        }

    def tensors(self) -> dict[str, Tensor]:
        """Its weights and its two spaces. They hold no text and no name."""
        spaces = {
            f"{name}.{part}": torch.from_numpy(array).contiguous()
            for name in ("situations", "disclosures")
            for part, array in vars(getattr(self, name)).items()
        }
        return spaces | {f"weights.{name}": weight for name, weight in self.weights.items()}

    @classmethod
    def restore(cls, description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> "VerdictHead":
        """The head that `describe` and `tensors` saved."""
        situations, disclosures = (
            TextSpace(tensors[f"{name}.centre"].numpy(), tensors[f"{name}.directions"].numpy())
            for name in ("situations", "disclosures")
        )
        return cls(
            labels=tuple(description["labels"]),
            has_comments=description["has_comments"],
            encoder=TextEncoder(description["embedder"]),
            situations=situations,
            disclosures=disclosures,
            weights={name: tensors[f"weights.{name}"] for name in _PRIOR_SCALES},
            mix=(description["network_weight"], description["head_weight"]),
        )


def _sum_by(owners: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, *values.shape[1:]))
    np.add.at(sums, owners, values)
    return sums


def _logits(weights: Mapping[str, Tensor], evidence: Evidence) -> Tensor:
    """[R, K]"""
    one_and_z = evidence.situation[:, : 1 + WIDTH]
    z = one_and_z[:, 1:]
    disclosed = (one_and_z[:, :, None] * evidence.disclosures[:, None]).flatten(1)  # [R, (1 + W) W]
    return (
        evidence.situation @ weights["situation"]
        + evidence.votes @ weights["votes"]
        + (evidence.leanings * (z @ weights["transfer"])[:, None]).sum(2)
        + disclosed @ weights["disclosures"]
    )


def _fitted_weights(evidence: Evidence, gold: Tensor) -> dict[str, Tensor]:
    """The most probable weights. The problem is convex, so they depend on no seed."""
    labels = evidence.votes.shape[1]
    shapes = {
        "situation": (evidence.situation.shape[1], labels),
        "votes": (evidence.votes.shape[2],),
        "transfer": (WIDTH, WIDTH),
        "disclosures": ((1 + WIDTH) * WIDTH, labels),
    }
    weights = {name: torch.zeros(shape, dtype=torch.float64, requires_grad=True) for name, shape in shapes.items()}
    optimizer = torch.optim.LBFGS(list(weights.values()), max_iter=300, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        prior = sum((weights[name] / scale).square().sum() / 2 for name, scale in _PRIOR_SCALES.items())
        mean = (prior + functional.cross_entropy(_logits(weights, evidence), gold, reduction="sum")) / len(gold)
        mean.backward()
        return mean

    optimizer.step(loss)
    return {name: weight.detach() for name, weight in weights.items()}

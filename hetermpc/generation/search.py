"""Greedy decoding, sampling and beam search. Each returns the tokens of every response, without the end token."""

import math
from itertools import groupby

import torch
from torch import Tensor

from hetermpc.generation.rules import Rules
from hetermpc.generation.sampling import sample
from hetermpc.generation.stepper import Stepper


def single_search(stepper: Stepper, rules: Rules, draws: Tensor | None = None) -> list[list[int]]:
    """Greedy, or sampling if given [R, max_new_tokens] uniform `draws`."""
    results: list[list[int]] = [[] for _ in stepper.responses]
    for step in range(rules.decoding.max_new_tokens):
        histories = [results[response] for response in stepper.responses]
        logits = rules.forbid(stepper.logits, histories, stepper.responses)
        if draws is None:
            tokens = logits.argmax(1).tolist()
        else:
            tokens = sample(logits, rules.decoding, draws[stepper.responses, step].to(logits.device)).tolist()
        rows = [row for row, token in enumerate(tokens) if token != rules.end]
        for row in rows:
            histories[row].append(tokens[row])
        if not rows or step + 1 == rules.decoding.max_new_tokens:
            break
        stepper.advance(rows, [tokens[row] for row in rows])
    return results


def beam_search(stepper: Stepper, rules: Rules) -> list[list[int]]:
    """The best mean log-probability wins. A response is done once as many hypotheses have ended as it has beams."""
    beams = rules.decoding.beams
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in stepper.responses]
    histories: list[list[int]] = [[] for _ in stepper.responses]
    totals = [0.0] * len(histories)
    for length in range(1, rules.decoding.max_new_tokens + 1):
        scores = rules.forbid(stepper.logits.log_softmax(1), histories, stepper.responses)
        best_scores, best_tokens = (part.tolist() for part in torch.topk(scores, min(beams + 1, scores.shape[1])))
        survivors = []
        for response, rows in groupby(range(len(histories)), key=lambda row: stepper.responses[row]):
            candidates = [
                (totals[row] + score, row, token)
                for row in rows
                for score, token in zip(best_scores[row], best_tokens[row], strict=True)
                if score > -math.inf
            ]
            candidates.sort(key=lambda candidate: -candidate[0])
            for total, row, token in candidates[:beams]:
                if token == rules.end:
                    ended[response].append((total / length, histories[row]))
                elif length == rules.decoding.max_new_tokens:
                    ended[response].append((total / length, [*histories[row], token]))
            if len(ended[response]) < beams:
                survivors += [candidate for candidate in candidates if candidate[2] != rules.end][:beams]
        if not survivors or length == rules.decoding.max_new_tokens:
            break
        totals = [total for total, _, _ in survivors]
        histories = [[*histories[row], token] for _, row, token in survivors]
        stepper.advance([row for _, row, _ in survivors], [token for _, _, token in survivors])
    return [max(hypotheses, key=lambda hypothesis: hypothesis[0])[1] for hypotheses in ended]

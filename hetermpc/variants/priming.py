"""`priming`: the author's auxiliary text before the situation, in one encoder input."""

from collections.abc import Sequence

from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs
from hetermpc.models.network import Network


class Priming(Network):
    reads_disclosures = True

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        sequences = []
        for example in examples:
            primer = self.joined_disclosures(example, min(self.config.prefix_tokens, self.max_input // 2))
            start, *situation = self.situation(example, room=len(primer))
            sequences.append((start, *primer, *situation))
        return self.one_sequence_each(sequences)

"""`graph`, `base`, `concat` and `flat` on a causal language model."""

from dataclasses import replace
from typing import ClassVar

from hetermpc.causal.network import CausalNetwork
from hetermpc.graphs.examples import Example


class CausalGraphVariant(CausalNetwork):
    """Personas, disclosures and history stand as notes before a person's first message, and are nodes too."""

    reads_disclosures = reads_history = True


class CausalBase(CausalNetwork):
    """The same graph and bias, with nothing about anyone."""

    reads_personas = False
    personas_in: ClassVar[str | None] = None

    def as_graph(self, example: Example) -> Example:
        *context, response = (replace(turn, persona=None, addressee_persona=None) for turn in example.turns)
        return replace(example, context=tuple(context), response=response)


class CausalConcat(CausalBase):
    """Both people's personas stand in the header of each message."""

    reads_personas = True
    personas_in = "headers"


class CausalFlat(CausalNetwork):
    """The baseline: one prompt for each response, with the same notes, and the parent repeated."""

    reads_disclosures = reads_history = True
    has_graph = shares_context = False

"""The settings of the graph layers."""

from dataclasses import dataclass

from hetermpc.graphs.schema import Schema, new_schema
from hetermpc.settings.backbone import InputSettings, ModelSettings
from hetermpc.settings.fields import setting


@dataclass(frozen=True)
class GraphSettings(InputSettings, ModelSettings):
    """The graph layers, and how their result reaches the decoder."""

    fusion: str = setting(
        "late", "Run the graph after the encoder, or between its last layers.", choices=("late", "interleaved")
    )
    graph_layers: int = setting(2, "Graph iterations.")
    graph_width: int = setting(256, "Width of graph attention, over all heads.", least=1)
    graph_heads: int = setting(4, "Heads of graph attention.", least=1)
    role_bias: bool = setting(True, "Bias the decoder's attention by each message's role.  [default: on]")
    steering: float | None = setting(
        None,
        "Weight of the response node in the decoder's output.  [default: 1 with personas or disclosures, else 0.2]",
    )
    latent_relations: bool = setting(False, "Join all messages and people by MADNet's latent relations.")
    relations: str | None = setting(None, "Relations of your own to add to the graph, separated by commas.")
    link_weight: float = setting(0.5, "Weight of the loss for predicting which message is answered; 0 leaves it out.")

    def new_schema(self) -> Schema:
        """The schema of a model that starts now. A saved run has its own."""
        custom = [name.strip() for name in self.relations.split(",")] if self.relations else []
        has_judgements = self.task == "perspective" and self.max_judgements > 0
        return new_schema(self.latent_relations, has_judgements, custom)

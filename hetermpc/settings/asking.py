"""What can be asked of a model beyond one response: continued conversations, vectors and labels."""

from dataclasses import dataclass

from hetermpc.settings.fields import Settings, setting

EMBEDDED_KINDS = ("speaker", "utterance")
EXCERPTS = 24  # messages of each speaker that `annotate` reads
EXCERPT_PARTS = 4  # that must give one label; at random they would once in 64 times


@dataclass(frozen=True)
class SimulationConfig(Settings):
    """How many turns are added to how many threads, and who takes them."""

    turns: int = setting(8, "Messages to add to each thread.", least=1, most=1000)
    samples: int = setting(1, "Different continuations of each conversation.", least=1)
    threads: int | None = setting(None, "Conversations to continue.  [default: all of FILE, or 1 held out]", least=1)
    opening: int | None = setting(None, "Keep only this many first messages of each conversation.", least=1)
    order: str = setting(
        "random", "Who speaks: anyone but the last speaker, or each in turn.", choices=("random", "in-turn")
    )
    answer: str = setting(
        "model",
        "What they answer: the model's choice if it has learnt one, or the last message by someone else.",
        choices=("model", "last"),
    )

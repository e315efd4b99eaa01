"""One fixed schema, so that any two graphs can be batched. Messages flow from source to target."""

from typing import NamedTuple

UTTERANCE, INTERLOCUTOR, PERSONA, DISCLOSURE = NODE_TYPES = ("utterance", "interlocutor", "persona", "disclosure")


class Relation(NamedTuple):
    source: str
    name: str
    target: str


# Saved runs index their weights by position in these tuples: append, never reorder.
RELATIONS = (
    Relation(UTTERANCE, "reply", UTTERANCE),
    Relation(UTTERANCE, "replied-by", UTTERANCE),
    Relation(INTERLOCUTOR, "speak", UTTERANCE),
    Relation(UTTERANCE, "spoken-by", INTERLOCUTOR),
    Relation(UTTERANCE, "address", INTERLOCUTOR),
    Relation(INTERLOCUTOR, "addressed-by", UTTERANCE),
    Relation(UTTERANCE, "utt-to-spk-persona", PERSONA),
    Relation(PERSONA, "spk-persona-to-utt", UTTERANCE),
    Relation(UTTERANCE, "utt-to-adr-persona", PERSONA),
    Relation(PERSONA, "adr-persona-to-utt", UTTERANCE),
    Relation(INTERLOCUTOR, "disclose", DISCLOSURE),
    Relation(DISCLOSURE, "disclosed-by", INTERLOCUTOR),
)
# MADNet's, which join what the relations above leave apart. Only a graph built with `latent` has them.
LATENT_RELATIONS = (
    Relation(UTTERANCE, "latent-reply", UTTERANCE),
    Relation(UTTERANCE, "latent-replied-by", UTTERANCE),
    Relation(UTTERANCE, "latent-address", INTERLOCUTOR),
    Relation(INTERLOCUTOR, "latent-addressed-by", UTTERANCE),
)

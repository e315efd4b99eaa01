"""The types of a graph's nodes and edges, as data. Messages flow from a relation's source to its target."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.registry import Registry

if TYPE_CHECKING:  # the settings import this module, and `--help` should not wait for NumPy
    from hetermpc.graphs.examples import Example

UTTERANCE, INTERLOCUTOR, PERSONA, DISCLOSURE = NODE_TYPES = ("utterance", "interlocutor", "persona", "disclosure")
JUDGEMENT = "judgement"  # an author's verdict on another situation; only in the perspective task


class Relation(NamedTuple):
    source: str
    name: str
    target: str


class Schema(NamedTuple):
    """What PyTorch Geometric calls metadata. Layers number their weights by position in it, so a run saves its own."""

    node_types: tuple[str, ...]
    relations: tuple[Relation, ...]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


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
# MADNet's, which join what the relations above leave apart.
LATENT_RELATIONS = (
    Relation(UTTERANCE, "latent-reply", UTTERANCE),
    Relation(UTTERANCE, "latent-replied-by", UTTERANCE),
    Relation(UTTERANCE, "latent-address", INTERLOCUTOR),
    Relation(INTERLOCUTOR, "latent-addressed-by", UTTERANCE),
)
JUDGEMENT_RELATIONS = (
    Relation(INTERLOCUTOR, "judge", JUDGEMENT),
    Relation(JUDGEMENT, "judged-by", INTERLOCUTOR),
    Relation(JUDGEMENT, "precedent", UTTERANCE),  # to the response
)
BUILT_IN = frozenset((*RELATIONS, *LATENT_RELATIONS, *JUDGEMENT_RELATIONS))
DEFAULT_SCHEMA = Schema(NODE_TYPES, RELATIONS)
# Runs of formats 1 and 2 saved no schema. Theirs began with this many of the types above.
_UNSAVED_NODE_TYPES, _UNSAVED_RELATIONS, _UNSAVED_LATENT_RELATIONS = 4, 12, 4

EdgeFinder = Callable[["Example"], Iterable[tuple[Any, Any]]]


class CustomRelation(NamedTuple):
    relation: Relation
    find_edges: EdgeFinder


CUSTOM_RELATIONS = Registry[CustomRelation]("relation")


def register_relation(name: str, find_edges: EdgeFinder, *, source: str = UTTERANCE, target: str = UTTERANCE) -> None:
    """Add a relation, which `train(relations=...)` then takes by name. Register it before loading its runs, too.

    Args:
        name: What `train(relations=...)` and `--relations` call it.
        find_edges: Takes an example, without the response's text or verdict, and gives (source, target) pairs.
            An utterance is one of `example.turns`, an interlocutor a speaker's name, a persona a turn's
            `persona`, and a disclosure one of `example.disclosures` or `example.history`.
        source: The type of node that sends along the relation.
        target: The type of node that receives.

    Returns:
        Nothing.

    Example:
        >>> def from_questions(example):
        ...     return [(turn, example.response) for turn in example.context if "?" in turn.text]
        >>> hetermpc.register_relation("asks", from_questions)
    """
    if name in {relation.name for relation in BUILT_IN} or not name.strip() or "," in name:
        raise InputError(f"A relation cannot be called {name!r}. Choose a name without commas that is not built in.")
    for node_type in (source, target):
        if node_type not in NODE_TYPES:
            raise InputError(f"Relation {name!r}: no node type is {node_type!r}. Choose from {', '.join(NODE_TYPES)}.")
    CUSTOM_RELATIONS.register(name, CustomRelation(Relation(source, name, target), find_edges))


def edge_finder(relation: Relation) -> EdgeFinder:
    """The function that a user registered for a relation that is not built in."""
    registered = CUSTOM_RELATIONS.get(relation.name)
    if registered is None or registered.relation != relation:
        raise InputError(
            f"This model has a relation {relation.name!r} from {relation.source} to {relation.target}, which is not "
            "registered. Install its plugin, or call hetermpc.register_relation first."
        )
    return registered.find_edges


def new_schema(latent: bool = False, judgements: bool = False, custom: Iterable[str] = ()) -> Schema:
    """The built-in types, with latent relations and judgements if wanted, then these registered relations."""
    relations = [*RELATIONS, *(LATENT_RELATIONS if latent else ()), *(JUDGEMENT_RELATIONS if judgements else ())]
    for name in dict.fromkeys(custom):
        if name not in CUSTOM_RELATIONS:
            known = ", ".join(CUSTOM_RELATIONS) or "none"
            raise InputError(f"Unknown relation {name!r} (registered: {known}). Call hetermpc.register_relation first.")
        relations.append(CUSTOM_RELATIONS[name].relation)
    return Schema((*NODE_TYPES, JUDGEMENT) if judgements else NODE_TYPES, tuple(relations))


def saved_schema(description: Mapping[str, Any], latent: bool) -> Schema:
    """The schema in a run's description of its network. `latent` is the run's setting."""
    if "schema" not in description:
        latent_relations = LATENT_RELATIONS[:_UNSAVED_LATENT_RELATIONS] if latent else ()
        return Schema(NODE_TYPES[:_UNSAVED_NODE_TYPES], RELATIONS[:_UNSAVED_RELATIONS] + latent_relations)
    relations = tuple(Relation(*relation) for relation in description["schema"]["relations"])
    for relation in set(relations) - BUILT_IN:
        edge_finder(relation)  # fail on loading, and not at the first batch
    return Schema(tuple(description["schema"]["node_types"]), relations)

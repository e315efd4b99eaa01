"""The ways in which a person's name is written in a message, and how much each looks like a word."""

# ruff: noqa: RUF001

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from hetermpc.data_loaders.lexicon import (
    CAPITALISED_WORDS,
    GIVEN_NAMES,
    NAMES_ONLY,
    ONLINE_WORDS,
    ROLES,
    part_of_speech,
    word_set,
)
from hetermpc.data_loaders.records import DELETED

HAN, HIRAGANA, KATAKANA, THAI, HANGUL = "\u3400-\u9fff々", "\u3040-\u309f", "\u30a0-\u30ff", "\u0e00-\u0e7f", "가-힣"
EAST_ASIAN = HAN + HIRAGANA + KATAKANA + THAI + HANGUL  # scripts in which no space need follow a name

_LONGEST_NAME = 120  # characters; beyond this it is a sentence in the wrong column
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?[\u0900-\u0dff\u0e00-\u0e7f]*")  # with the vowel signs that end a word
_REMARK = re.compile(r"\s*[(\[].*|\s+(?:[|/@·\u2013-]|from|at)\s.*|#\w+$|@[\w-]+\.[\w.-]+$")  # `Ana (she/her)`
_HANDLE_BREAK = re.compile(r"(?<=[a-z]{2})(?:\.(?=[A-Za-z]{2})|_(?=[A-Z][a-z]))")  # `ana.lopez`, `Ana_Lopez`
_PHONE_NUMBER = re.compile(r"\+[\d ()-]{8,}")
_EAST_ASIAN_NAME = re.compile(f"[{EAST_ASIAN} ]+")
_KOREAN_FULL_NAME = re.compile(f"[{HANGUL}]{{3}}")
_HAN_FULL_NAME = re.compile(f"[{HAN}]{{3,5}}")
_CYRILLIC_NAME = re.compile("[\u0430-\u045f]{3,}")
_TITLES = word_set("mr mrs ms miss mx dr prof professor sir rev justice judge senator chief jr sr ii iii iv phd md")
_PARTICLES = word_set("the of and van von der den de del della di da dos du la le el bin ibn")
# A Russian name's last letters, and what its other cases have in their place. The first that fits is used.
_CASE_ENDINGS = {
    "ова": "овой ову",
    "ева": "евой еву",
    "ия": "ии ию ией",
    "ий": "ия ию ием ии ого ому им",
    "а": "ы и е у ой ей",
    "я": "и е ю ей",
    "й": "я ю ем е",
    "ь": "я ю ем е и ью",
    "": "а у ом ем ым е",
}
_RUSSIAN_WORDS = word_set("вера надежда любовь роман лев слава света мила поля тома лилия роза")
_OTHER_WORDS = ONLINE_WORDS | GIVEN_NAMES | CAPITALISED_WORDS | _RUSSIAN_WORDS


class Kind(IntEnum):
    """How sure a match is. Where two people's names give one form, the surer kind holds."""

    LABEL = 0  # a number or one letter
    WORD = 1  # an account name that is a word: `try`, `ubuntu`
    SURNAME = 2  # a word that its owner writes as a name: `White`, `Precious`
    GIVEN = 3  # a word that is also a given name: `Will`, `mark`
    JARGON = 4  # an account name that some strangers use as a word: `calc`
    HANDLE = 5  # an account name that is no known word: `zed9`, `priya`
    NAME = 6  # a full name, or a part of one, that is no known word: `Okonkwo`


def fold(text: str) -> str:
    """Lower case with plain apostrophes, of the same length: İ is the one letter that `lower` makes two."""
    return text.lower() if text.isascii() else text.replace("İ", "i").replace("\u2019", "'").lower()


def is_word(word: str) -> bool:
    """Whether a folded string has a use besides naming someone."""
    if word in _OTHER_WORDS or word in _PARTICLES:
        return True
    tag = part_of_speech(word)
    is_foreign_or_name = tag in ("FW", "NNP") and len(word) > 2  # the lexicon has `mei` and `chris`
    return bool(tag) and not is_foreign_or_name and word not in NAMES_ONLY


def is_role(name: str) -> bool:
    """Whether a speaker is called by what they are, as `All`, `The Woman` and `Speaker 2` are."""
    words = [word for word in re.split(r"[\s#_-]+", fold(name).strip("[]()")) if len(word) > 1 and not word.isdigit()]
    if not words or words[-1] not in ROLES:
        return False
    return all(is_word(word) and word not in GIVEN_NAMES for word in words[:-1])


@lru_cache(maxsize=4096)  # a table without links asks once for each conversation of a person
def forms_of(name: str) -> tuple[tuple[str, Kind], ...]:
    """The folded strings by which a person may be named, each with its kind.

    Args:
        name: A speaker's name, account name or e-mail address.

    Returns:
        The name as it is, without ornaments and without accents, and the parts of a full name. A role has none.

    Example:
        >>> sorted(dict(forms_of("Smith, John")))
        ['john', 'john smith', 'smith', 'smith, john']
    """
    if name in DELETED or name.startswith(("[unknown ", "[poster")) or len(name) > _LONGEST_NAME or is_role(name):
        return ()
    return tuple(dict.fromkeys(_all_forms(name)))


def _all_forms(name: str) -> Iterator[tuple[str, Kind]]:
    for form, kind in _written_forms(name):
        yield form, kind
        if _CYRILLIC_NAME.fullmatch(form):
            yield from _other_cases(form, kind)
        elif not form.isascii() and (plain := _without_accents(form)).isascii():
            yield plain, Kind.SURNAME if is_word(plain) else kind


def _written_forms(name: str) -> Iterator[tuple[str, Kind]]:
    if _PHONE_NUMBER.fullmatch(name):  # a messenger mentions such a person as `@447700900123`
        yield re.sub(r"\D", "", name), Kind.LABEL
        return
    if name.isascii() and name.isalnum() and not name.istitle():  # most account names
        yield name.lower(), _kind_of(name.lower(), False)
        return
    core = _CORE.search(_REMARK.sub("", name)) or _CORE.search(name)
    if core is None:
        return
    if _EAST_ASIAN_NAME.fullmatch(core[0]):
        yield from _east_asian_forms(core[0])
        return
    surname, comma, given = core[0].partition(",")
    is_inverted = comma and fold(given).strip(" .") not in _TITLES
    in_order = f"{given} {surname}" if is_inverted else surname
    parts = _HANDLE_BREAK.sub(" ", in_order).split()
    is_full_name = len(parts) > 1
    for whole in (name, core[0]):
        kind = _kind_of(fold(whole), is_full_name)
        is_written_as_name = whole.istitle() and part_of_speech(fold(whole)) in ("NN", "NNS", "JJ")  # `Precious`
        yield fold(whole), Kind.SURNAME if kind == Kind.WORD and is_written_as_name else kind
    if is_full_name or "-" in core[0]:
        is_spaced = " " in core[0] or bool(comma)
        for form, kind in _parts(parts):
            if is_spaced or kind == Kind.GIVEN:
                yield form, kind
            elif kind == Kind.NAME:  # `Red-Sox` is built as `Mary-Jane` is, so a part of either is less sure
                yield form, Kind.HANDLE


def _parts(parts: list[str]) -> Iterator[tuple[str, Kind]]:
    is_capitalised = any(part[0].isupper() for part in parts)
    cores = [core[0] for part in parts if (core := _CORE.search(part)) and fold(core[0]) not in _TITLES]
    if len(cores) > 1:
        for whole in (" ".join(cores), f"{cores[0]} {cores[-1]}"):
            yield fold(whole), _kind_of(fold(whole), True)
    halves = [half for core in cores if "-" in core and core.istitle() for half in core.split("-")]
    for part in [*cores, *halves]:
        form = fold(part)
        if len(form) < 2 or form in _PARTICLES or any(map(str.isdigit, form)):
            continue
        if not is_word(form) or form in GIVEN_NAMES or (is_capitalised and part.istitle() and form not in ROLES):
            yield form, _kind_of(form, True)


def _kind_of(form: str, in_full_name: bool) -> Kind:
    if len(form) == 1 or form.isdigit():
        return Kind.LABEL
    words = form.split()
    if not all(map(is_word, words)):
        return Kind.NAME if in_full_name else Kind.HANDLE
    if words[0] in GIVEN_NAMES or words[0] in _RUSSIAN_WORDS:
        return Kind.GIVEN
    return Kind.SURNAME if in_full_name and form not in ONLINE_WORDS else Kind.WORD


def _east_asian_forms(name: str) -> Iterator[tuple[str, Kind]]:
    joined = name.replace(" ", "")
    for form in (name, joined, *name.split()):
        yield form, Kind.NAME if len(form) > 1 else Kind.WORD
    if _KOREAN_FULL_NAME.fullmatch(joined):
        yield joined[1:], Kind.NAME
    elif _HAN_FULL_NAME.fullmatch(name):  # nothing shows where the surname ends
        yield name[:2], Kind.WORD
        yield name[-2:], Kind.WORD


def _other_cases(form: str, kind: Kind) -> Iterator[tuple[str, Kind]]:
    ending = next(ending for ending in _CASE_ENDINGS if form.endswith(ending))
    stem = form.removesuffix(ending)
    for other in _CASE_ENDINGS[ending].split():
        yield stem + other, kind if len(stem) > 3 else Kind.GIVEN  # a short stem with an ending is often a word


def _without_accents(form: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", form) if not unicodedata.combining(letter))

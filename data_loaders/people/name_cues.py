"""What the text around a match says about whether it names a person."""

import re
import unicodedata
from typing import NamedTuple

from hetermpc.data_loaders.lexicon import part_of_speech, word_set
from hetermpc.data_loaders.people.name_forms import EAST_ASIAN, HAN, HANGUL, HIRAGANA, KATAKANA, THAI, fold

AFTER_ADDRESS = re.compile(r"\s*[:,]+(?:\s+|$)")

_REACH = 40  # characters on each side, which bounds the work for one match
_TOKEN = re.compile(r"[^\W_]+(?:'[^\W_]+)?|'s\b|[^\w\s*\"\u201c\u201d]|\n")
_EAST_ASIAN = re.compile(f"[{EAST_ASIAN}]")
_CLITICS = word_set("s t d m ll re ve em")
_NEGATION = re.compile(r"\\?'t\b| n't\b")
# `file.ana`, `snake_ana`, `--ana`, `$ana`, `x=ana`; and `ana.py`, `ana_id`, `ana()`, `ana=1`, `ana@host`.
_CODE_BEFORE = re.compile(r"(?:[^\W_](?:_+|[@=+]|::)|(?:^|\s)(?:--|[$#\\]))\Z")
_CODE_AFTER = re.compile(r"_+[^\W_]|\.[a-z\d]|\(\)|[=@+]\w|::\w")
_DOT_BEFORE = re.compile(r"(?:[^\W_]|\s|^)\.\Z")
_MARK = re.compile(r"(?<![A-Za-z\d_@])[@\uff20]\Z")

_ARTICLES = word_set("a an the my your our their its every another")
_TITLES = word_set("mr mrs ms miss mx dr prof professor justice judge senator general uncle aunt")
GREETING_WORDS = word_set("hi hey hello dear thank thanks thx ty cheers bye congrats sorry welcome morning cc")
_PRAISE, _PRAISED = word_set("good great nice well"), word_set("work job point idea catch one done luck")
_PERSON_VERBS = word_set("ask asked asking tell told telling thank thanked ping pinged invite invited met remind")
_PERSON_PHRASES = frozenset(
    [
        *((verb, "with") for verb in word_set("agree agreed disagree talk talked spoke speak meeting meet chat lunch")),
        *((verb, "to") for verb in word_set("talk talked talking spoke speak thanks according said listen")),
        ("thank", "you"),
    ]
)
_SPEECH_VERBS = word_set("said says wrote writes thinks asked asks told knows wants mentioned suggested agrees replied")
_FINITE_VERBS = word_set("is was has had does did will would can could should isn't wasn't doesn't didn't")
_AFTER_BARE_ADDRESS = word_set("i i'm you it's ok yes yeah yep no thanks try what how do did are can ?")
_NEEDS_NO_ARTICLE = word_set("""
    amber april art ash august autumn basil brandy candy charity cherry clay crystal dawn destiny ebony faith frank
    ginger grace harmony hope jade jasmine joy june max may olive rich rocky ruby sage sandy sherry summer violet
""")
_PREPOSITIONS = word_set("with by from for about than like")
_AFTER_NOUN_PHRASE = word_set("about and at in on for to too now today yesterday tomorrow tonight last next later")
_QUESTION_WORDS = word_set("what where when why how who")
_MONTHS = word_set("april may june august summer autumn")
_BEFORE_MONTH = word_set("in of since until till by from to last next this early late mid during before after for")

_HONORIFIC_AFTER = re.compile("さん|さま|ちゃん|くん|せんせい|[様君氏殿]|先生|先輩|[部課社]長|老师|老師|小姐|女士|同学")
_HONORIFIC_BEFORE = re.compile(r"(?:คุณ|พี่|น้อง)\Z")
_KOREAN_ENDING = re.compile(
    "(?:님|씨|형|누나|언니|오빠|선배|이)?"
    "(?:아|야|은|는|가|을|를|의|도|만|과|와|랑|하고|한테서?|에게서?|께서?|보다|처럼|네|요|에요|예요|입니다)?"
    f"(?:는|도)?(?![{HANGUL}])"
)
_IS_HAN, _IS_KATAKANA, _IS_HANGUL = (re.compile(f"[{script}]") for script in (HAN, KATAKANA, HANGUL))
_HAS_NO_EDGES = re.compile(f"[{HIRAGANA}{THAI}]")
_KANA = re.compile(f"[{HIRAGANA}{KATAKANA}]")


def is_east_asian(name: str) -> bool:
    """Whether a name ends in a script that need not put a space after it."""
    return _EAST_ASIAN.match(name[-1]) is not None


def is_marked(text: str, start: int) -> bool:
    """Whether `@` stands before the match, as in a mention and not as in `me@host`."""
    return _MARK.search(text, max(0, start - 1), start) is not None


def is_whole_word(folded: str, start: int, end: int) -> bool:
    """Whether the match is neither part of a longer word nor half of a contraction."""
    if start and _is_letter(folded[start - 1]) and not _EAST_ASIAN.match(folded, start):
        return False
    if end < len(folded) and _is_letter(folded[end]) and not _EAST_ASIAN.match(folded, end - 1):
        return False
    is_clitic = folded[start - 1 : start] == "'" and folded[start:end] in _CLITICS
    return not is_clitic and not _NEGATION.match(folded, end)


def _is_letter(character: str) -> bool:
    """Of a script with spaces between its words. Indic vowel signs count, though `isalnum` denies it."""
    if character.isascii():
        return character.isalnum()
    is_vowel_sign = unicodedata.category(character)[0] == "M" and character < "\u2000"
    return (character.isalnum() or is_vowel_sign) and not _EAST_ASIAN.match(character)


def is_in_identifier(text: str, start: int, end: int) -> bool:
    """Whether the match is joined to its neighbours as in a file name, a variable or an option."""
    if _CODE_AFTER.match(text, end) or _CODE_BEFORE.search(text, max(0, start - 4), start):
        return True
    return text[start].islower() and _DOT_BEFORE.search(text, max(0, start - 2), start) is not None


def is_east_asian_name(text: str, start: int, end: int, needs_honorific: bool) -> bool:
    """Whether a match in Chinese, Japanese, Korean or Thai is a name, and not a part of other words."""
    before, name, after = text[start - 1 : start], text[start:end], text[end : end + 1]
    if _IS_HANGUL.match(name):
        return not needs_honorific and not _IS_HANGUL.match(before) and _KOREAN_ENDING.match(text, end) is not None
    if _IS_KATAKANA.match(before) and _IS_KATAKANA.match(name):
        return False
    if _HONORIFIC_AFTER.match(text, end) or _HONORIFIC_BEFORE.search(text, max(0, start - 4), start):
        return True
    if needs_honorific:
        return False
    if _HAS_NO_EDGES.search(name) and not _IS_HAN.match(name):
        return not _EAST_ASIAN.match(before) and not _EAST_ASIAN.match(after)
    if _IS_KATAKANA.match(name[-1]):
        return not _IS_KATAKANA.match(after)
    # In Japanese a run of kanji is one word. In Chinese every character stands beside another.
    is_japanese = _KANA.search(text, max(0, start - _REACH), end + _REACH)
    return len(name) > 2 or not is_japanese or not (_IS_HAN.match(before) or _IS_HAN.match(after))


class Context(NamedTuple):
    """A match as it is written, and the tokens beside it. Those are empty at the ends of the text."""

    written: str
    second_before: str
    before: str
    after: str
    second_after: str

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "Context":
        """Read the neighbours of `text[start:end]`."""
        earlier = ["", "", *_TOKEN.findall(text[max(0, start - _REACH) : start].replace("\u2019", "'"))]
        later = [*_TOKEN.findall(text[end : end + _REACH].replace("\u2019", "'")), "", ""]
        return cls(text[start:end], earlier[-2], earlier[-1], later[0], later[1])

    @property
    def follows_article(self) -> bool:
        """As in `the white paint` and `my thinkpad`."""
        return fold(self.before) in _ARTICLES

    @property
    def is_greeted(self) -> bool:
        """As in `thanks mark!`, but not `thanks will do`."""
        second_before, before = fold(self.second_before), fold(self.before)
        greeting = second_before if before == "," else before
        is_command = before == "|" and not self.after  # an IRC bot's `!help | nick`
        is_praise = second_before in _PRAISE and before in _PRAISED
        is_greeting = (
            greeting in GREETING_WORDS or is_praise or is_command or f"{second_before} {before}" == "thank you"
        )
        return is_greeting and (not self.after[:1].isalnum() or self.after in ("for", "I", "i"))

    @property
    def opens_as_address(self) -> bool:
        """As in `zed you need a new cable`."""
        return not self.before and fold(self.after) in _AFTER_BARE_ADDRESS

    @property
    def follows_title(self) -> bool:
        """As in `Dr. Long`."""
        title = self.second_before if self.before == "." and len(self.second_before) < 5 else self.before
        return self.written[0].isupper() and title.istitle() and fold(title) in _TITLES

    @property
    def acts_as_person(self) -> bool:
        """As in `ask mark about it` and `bill said so`, but not `the bill said so`."""
        before, after = fold(self.before), fold(self.after)
        if before in _PERSON_VERBS or (fold(self.second_before), before) in _PERSON_PHRASES:
            return after not in ("you", "we", "they")  # `she asked will you come`
        return after in _SPEECH_VERBS and not self._is_modified

    @property
    def suits_surname(self) -> bool:
        """As in `I think White is right`, but not `White paint is best`."""
        if not self.written.istitle() or self.follows_article:
            return self.is_greeted and part_of_speech(fold(self.written)) in ("NN", "NNS", "JJ")
        if " " in self.written or self.is_greeted or self.acts_as_person:
            return True
        if self._opens_sentence:
            return self._is_called or self._did_something or self._joins_me or self.after == "'s"
        return self._is_proper_noun

    @property
    def suits_given_name(self) -> bool:
        """As in `I agree, Will` and `i think bob is right`, but not `Will you come?`"""
        if " " in self.written:
            return not self.follows_article
        if not self.written.istitle():
            if fold(self.written) in _NEEDS_NO_ARTICLE:
                return self._joins_me or self._did_something or (self.after == "'s" and not self._is_modified)
            return self._is_bare_noun
        if self._opens_sentence:
            return self._is_subject or self.after in ("", "and", "?", "!")
        if fold(self.written) in ("will", "may") and self.after in ("you", "we", "they", "it"):
            return False
        return self._is_proper_noun

    @property
    def _is_bare_noun(self) -> bool:
        """`bill` and `mark` need an article where they are nouns, so a noun without one is a name."""
        before = fold(self.before)
        ends_phrase = not self.after[:1].isalnum() or self.after in _AFTER_NOUN_PHRASE
        if before in _PREPOSITIONS or (before == "to" and fold(self.second_before) in ("it", "them", "this", "that")):
            return self.after == "'s" or (ends_phrase and self.after != "-")
        if before in _FINITE_VERBS:  # in a question, or before `'s`
            is_question = self.second_before in ("", ".", "?", "!") or fold(self.second_before) in _QUESTION_WORDS
            return self.after == "'s" or (is_question and fold(self.after) not in _ARTICLES)
        if before == ",":
            return self.after in ("", ".", "!", "?") or self._is_subject
        is_unmodified = self._opens_sentence or part_of_speech(before) in ("IN", "VBP", "VB", "CC", "WRB")
        return is_unmodified and (self._is_subject or self._joins_me)

    @property
    def _is_subject(self) -> bool:
        """As in `Will is away` and `Mark's desk`."""
        if self.after in _FINITE_VERBS or self.after == "'s":
            return True
        return self._did_something or part_of_speech(self.after) in ("VBZ", "VBD")

    @property
    def _did_something(self) -> bool:
        """As in `grace booked the van`."""
        has_object = self.second_after in _ARTICLES or self.second_after in ("it", "me", "us", "them")
        return part_of_speech(self.after) in ("VBD", "VBN") and has_object and not self._is_modified

    @property
    def _is_called(self) -> bool:
        """As in `White, can you come?`"""
        return self.after == "," and self.second_after in (*_FINITE_VERBS, "do", "are", "you", "please")

    @property
    def _is_modified(self) -> bool:
        return self.follows_article or part_of_speech(fold(self.before)).startswith(("JJ", "NN", "PRP$", "DT", "CD"))

    @property
    def _joins_me(self) -> bool:
        return self.after == "and" and self.second_after in ("I", "i", "me")

    @property
    def _opens_sentence(self) -> bool:
        """Where any word has a capital."""
        return not self.before[-1:].isalnum() and self.before not in (",", ";", "&", "/", "(")

    @property
    def _is_proper_noun(self) -> bool:
        """Whether it has a capital of its own, and is not part of another name such as `Long Beach`, or a date."""
        if self._opens_sentence or self.follows_article:
            return False
        if fold(self.written) in _MONTHS and self._is_date:
            return False
        before_is_capitalised = self.before.istitle() and self.second_before[-1:].isalnum() and self.before != "I"
        after_is_capitalised = self.after.istitle() and self.after != "I"
        return not before_is_capitalised and not after_is_capitalised

    @property
    def _is_date(self) -> bool:
        return fold(self.before) in _BEFORE_MONTH or self.before[:1].isdigit() or self.after[:1].isdigit()

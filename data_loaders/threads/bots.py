"""Telling bots from people, where the export does not say."""

import re
from functools import lru_cache

_NAME = re.compile(r"AutoModerator|Judgement_Bot_AITA|[Ss]lackbot|ubot(?:t?u|\d+)|.*(?:[-_][Bb]ot|[a-z]Bot)\d*")
_TEXT = re.compile(r"\bI(?: am|'m) a bot\b")


@lru_cache(maxsize=2**16)
def _is_bots_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def is_bot(speaker: str, text: str) -> bool:
    return _is_bots_name(speaker) or (" a bot" in text and _TEXT.search(text) is not None)

"""Lines about an author's verdict, which read the same on a page and in a terminal."""

from collections.abc import Mapping
from typing import Any


def chances(case: Mapping[str, Any]) -> list[str]:
    """Each label with its probability, likeliest first."""
    ranked = sorted(case["probabilities"].items(), key=lambda pair: -pair[1])
    return [f"{label} {probability:.2f}" for label, probability in ranked]


def weighed_texts(case: Mapping[str, Any]) -> list[str]:
    """The author's disclosures and earlier judgements, each after its weight, weightiest first."""
    texts = [(disclosure["weight"], disclosure["text"]) for disclosure in case["disclosures"]]
    for judgement in case.get("judgements", ()):
        title = judgement["situation"].partition("\n")[0]
        texts.append((judgement["weight"], f"Judged {judgement['label']}: {title}"))
    return [f"{weight:+.2f} {text}" for weight, text in sorted(texts, key=lambda pair: -abs(pair[0]))]

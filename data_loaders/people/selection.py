"""Ranking each author's auxiliary text. A model reads the top of the ranking. No comment's text is consulted."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hetermpc.data_loaders.records import SPLITS, Corpus

Embed = Callable[[Sequence[str]], np.ndarray]
_SENTENCES_AT_ONCE = 8192  # bounds memory, and how much an interrupted build has to embed again


def rank_randomly(corpus: Corpus, seed: int) -> None:
    """Shuffle each author's texts, in an order that no other author affects."""
    for name, person in corpus.speakers.items():
        random.Random(f"{seed}/{name}").shuffle(person.disclosures)


def rank_by_frequency(sentences: np.ndarray, situations: np.ndarray, top_k: int) -> np.ndarray:
    """The paper's order: by how many situations have a sentence in their top k. Mean similarity breaks ties."""
    similarity = situations @ sentences.T
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, :top_k]
    return np.lexsort((-similarity.mean(0), -np.bincount(nearest.ravel(), minlength=len(sentences))))


def rank_by_similarity(corpus: Corpus, embed: Embed, top_k: int, report: Callable[[float, str], None]) -> None:
    """Rank for each split, against the titles that the author judged in that split and in training.

    Held-out situations thus never shape what a training example reads.
    """
    titles: dict[str, dict[str, list[str]]] = {}
    for conversation in corpus.conversations:
        situation, *comments = conversation.messages
        for comment in comments:
            by_split = titles.setdefault(comment.speaker, {split: [] for split in SPLITS})
            by_split[comment.split or "train"].append(situation.text.partition("\n")[0])
    authors = [name for name, person in corpus.speakers.items() if name in titles and len(person.disclosures) > 1]
    done = 0
    for group in _groups(corpus, authors):
        texts = {name: [disclosure.shown() for disclosure in corpus.speakers[name].disclosures] for name in group}
        needed = [text for name in group for part in (texts[name], *titles[name].values()) for text in part]
        row_of = {text: row for row, text in enumerate(dict.fromkeys(needed))}
        vectors = embed(list(row_of))
        for name in group:
            sentences = vectors[[row_of[text] for text in texts[name]]]
            for split in SPLITS:
                judged = sorted({*titles[name]["train"], *titles[name][split]})
                if judged:
                    order = rank_by_frequency(sentences, vectors[[row_of[title] for title in judged]], top_k)
                    corpus.speakers[name].ranks[split] = np.argsort(order).tolist()
        done += len(group)
        report(done / len(authors), f"{done} of {len(authors)} authors")


def _groups(corpus: Corpus, authors: list[str]) -> Iterator[list[str]]:
    group, size = [], 0
    for name in authors:
        group.append(name)
        size += len(corpus.speakers[name].disclosures)
        if size >= _SENTENCES_AT_ONCE or name == authors[-1]:
            yield group
            group, size = [], 0

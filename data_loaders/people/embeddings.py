"""SBERT sentence embeddings, each computed once and cached on disk."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hetermpc.data_loaders.errors import InputError


def cache_folder() -> Path:
    """Where embeddings are kept between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hetermpc"


class Embedder:
    """The cache holds hashes and vectors, never the sentences."""

    def __init__(self, name: str) -> None:
        self.name = name
        # A folder's contents can change under the same name.
        files = sorted(file for file in Path(name).rglob("*") if file.is_file()) if Path(name).is_dir() else []
        identity = repr((name, [(file.resolve(), file.stat().st_mtime_ns) for file in files]))
        self.cache = cache_folder() / f"embeddings-{_digest(identity).hex()}.sqlite"

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width] unit vectors, rounded to half precision whether new or cached."""
        keys = [_digest(text) for text in texts]
        self.cache.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.cache, timeout=60)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            query = "SELECT key, vector FROM vectors WHERE key = ?"
            vectors = dict(row for key in set(keys) for row in cache.execute(query, (key,)))
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
            if missing:
                encoded = self._encode(list(missing.values()))
                new = {key: vector.tobytes() for key, vector in zip(missing, encoded, strict=True)}
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
                vectors |= new
        content = b"".join(vectors[key] for key in keys)
        return np.frombuffer(content, np.float16).reshape(len(keys), -1).astype(np.float32)

    def _encode(self, texts: list[str]) -> np.ndarray:
        vectors = self._model.encode(texts, batch_size=128, normalize_embeddings=True, show_progress_bar=False)
        return vectors.astype(np.float16)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        try:
            return SentenceTransformer(self.name, model_kwargs={"use_safetensors": True})
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.name}: cannot load this embedder ({str(error).splitlines()[0]}). "
                "Name an SBERT model or its folder, or use --selection random."
            ) from None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()

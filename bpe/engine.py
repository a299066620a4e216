"""The private half of `Encoding`: its tables, and the way from any text to the compiled encoder.

Opening a cached vocabulary and encoding with it must stay quick, so this module and bpe.encoding
import the rest of the library only where it is needed.
"""

from __future__ import annotations

import os

try:
    from bpe._encoder import Encoder
except ModuleNotFoundError as error:
    raise ImportError(
        f"bpe's compiled modules are missing from {os.path.dirname(__file__)}. In a checkout, "
        "build them with `pip install -e .`, or run Python from another folder."
    ) from error

from bpe import _tables, table_cache
from bpe._batch import thread_limit
from bpe._text import SurrogateError, repaired

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from functools import cached_property as cached_property
    from typing import Any

    from typing_extensions import Self

    from bpe._buffer import Ids
    from bpe.compiler import Tables
    from bpe.segments import Names, Segmenter
    from bpe.vocabulary import Vocabulary
else:

    class cached_property:  # importing functools would take a fifth of the time to first ids
        def __init__(self, function):
            self.function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.function.__name__, self.function(instance))


class Engine(Encoder):
    # If set, a pickle holds this call instead of the vocabulary.
    _reopen: tuple[Callable[..., Engine], tuple[Any, ...]] | None = None
    _thread_limit = staticmethod(thread_limit)

    @classmethod
    def _from_vocabulary(cls, name: str, vocabulary: Vocabulary) -> Self:
        from bpe.compiler import compile_tables

        return cls.__new__(cls)._open(name, compile_tables(vocabulary))

    @classmethod
    def _cached(cls, name: str, key: str, read: Callable[[], Vocabulary]) -> Self:
        """Open the tables cached under `key`, or else build them from `read()` and cache them."""
        if tables := table_cache.read(key):
            return cls.__new__(cls)._open(name, tables)
        encoding = cls._from_vocabulary(name, read())
        table_cache.write(key, encoding._tables)
        return encoding

    def _open(self, name: str, tables: Tables) -> Self:
        self._open_tables(tables)
        self._name, self._tables = name, tables
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen or (self._from_vocabulary, (self._name, self._vocabulary))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        from bpe.compiler import recover_vocabulary

        return recover_vocabulary(self._tables)

    @cached_property
    def _merges(self) -> list[tuple[bytes, bytes]]:
        from bpe.compiler import merges_in

        return merges_in(self._tables)

    @cached_property
    def _single_tokens(self) -> dict[bytes, int]:
        names = {**self._tables["added_tokens"], **self._tables["special_tokens"]}
        return {**{name.encode(): id_ for name, id_ in names.items()}, **self._vocabulary.tokens}

    @cached_property
    def _fingerprint(self) -> str:
        """A SHA-256 of everything that decides the ids. Shard manifests hold it: keep it stable."""
        import hashlib

        tables = self._tables
        names = ("special_tokens", "added_tokens", "unreachable", "flags")
        rules = [sorted(tables[name].items()) for name in names]
        rules += [tables[name] for name in ("patterns", "nfc", "prefix_space")]
        digest = hashlib.sha256(ascii(rules).encode())
        digest.update(tables["token_offsets"])
        digest.update(bytes(tables["token_bytes"]).rstrip(b"\0"))
        digest.update(_tables.merge_list(tables))
        return digest.hexdigest()

    @cached_property
    def _segmenter(self) -> Segmenter:
        from bpe.segments import Segmenter

        return Segmenter(self._tables)

    def _parts(
        self, text: str, allowed: Names = (), disallowed: Names = ()
    ) -> list[str | bytes | int]:
        """Return `text` as the compiled `Parts`."""
        segments = self._segmenter.segments(repaired(text), allowed, disallowed)
        if self._tables["automata"]:
            return list(segments)
        from bpe.pretokenize import backtracking

        parts: list[str | bytes | int] = []
        for segment in segments:
            if isinstance(segment, str):
                parts += map(str.encode, backtracking.split(self._tables["patterns"], segment))
            else:
                parts.append(segment)
        return parts

    def _encode_all(
        self,
        texts: Iterable[str],
        allowed: Names = (),
        disallowed: Names = (),
        num_threads: int | None = None,
        counting: bool = False,
        end_id: int | None = None,
    ) -> tuple[Ids, Sequence[int]]:
        """Return the ids of all texts, and where each text's ids begin and the last one's end.

        An `end_id` is added to the ids of every text.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("expected a list of texts, not a single one: pass [text]")
        texts = tuple(texts)
        if self._are_plain(texts, allowed, disallowed):
            try:
                if end_id is None:
                    return self._run(texts, num_threads, counting)
                ended: list[str | int] = [end_id] * (2 * len(texts))
                ended[::2] = texts
                ids, offsets = self._run(ended, num_threads, counting)
                return ids, offsets[::2]
            except SurrogateError:
                pass
        parts, firsts = [], [0]
        for text in texts:
            parts += self._parts(text, allowed, disallowed)
            if end_id is not None:
                parts.append(end_id)
            firsts.append(len(parts))
        ids, offsets = self._run(parts, num_threads, counting)
        return ids, [offsets[first] for first in firsts]

    def _with_last_piece(
        self, text: str, allowed: Names, disallowed: Names
    ) -> tuple[list[int], int]:
        """Return the ids, and how many come from the last piece: 0 if that is a special token."""
        ids = self.encode(text, allowed_special=allowed, disallowed_special=disallowed)
        *_, last = 0, *self._parts(text, allowed, disallowed)
        if isinstance(last, int):
            return ids, 0
        piece = self._splitter.split(last)[-1] if isinstance(last, str) else last
        return ids, len(self._encode_single_piece(piece))

    def _last_cut(self, text: str) -> int:
        """Return the last index at which a cut changes no id whatever surrounds `text`, or 0."""
        if not self._tables["automata"]:
            return 0
        return self._segmenter.last_cut(text, self._splitter.last_cut)

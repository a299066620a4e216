"""`Encoding`: a vocabulary, ready to use."""

from __future__ import annotations

from bpe.engine import Engine, cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Iterable, Mapping

    import numpy as np
    from numpy.typing import NDArray

    from bpe._decoder import _Tokens as Tokens
    from bpe.budget import Chunk
    from bpe.explain import Explanation
    from bpe.segments import Names
    from bpe.streaming import StreamDecoder


class Encoding(Engine):
    """A trained, loaded or published vocabulary: immutable, picklable, and safe across threads.

    Args:
        name: Shown in `repr`, and otherwise unused.
        pat_str: The pre-split pattern: a regex, or a name such as "o200k".
        mergeable_ranks: Each token's id, which is also its priority in merging.
        special_tokens: Each special token's id.
        explicit_n_vocab: If given, the tokens must be this many, with no gaps in their ids.
    """

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        from bpe.compiler import compile_tables
        from bpe.pretokenize.patterns import resolve_pattern
        from bpe.vocabulary import Vocabulary

        patterns = (resolve_pattern(pat_str),)
        vocabulary = Vocabulary(mergeable_ranks, patterns, special_tokens=special_tokens)
        self._open(name, compile_tables(vocabulary))
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == count == self.n_vocab:
            raise AssertionError(  # tiktoken's type
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {count} tokens "
                f"and the highest id is {self.max_token_value}"
            )

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    # The vocabulary

    @property
    def name(self) -> str:
        return self._name

    @property
    def n_vocab(self) -> int:
        """The highest id plus one. Some lower ids may be unused."""
        return len(self._tables["token_offsets"]) // 4 - 1

    @property
    def max_token_value(self) -> int:
        return self.n_vocab - 1

    @property
    def eot_token(self) -> int:
        """The id of `<|endoftext|>`; KeyError if there is none."""
        return self._special_tokens["<|endoftext|>"]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        if not hasattr(token, "__index__"):
            raise AssertionError(f"token must be an id, not {token!r}")  # tiktoken's type
        return token in self._special_token_values

    @property
    def merges(self) -> list[tuple[bytes, bytes]]:
        """The pairs that merge, earliest first: one for each token that merging can reach."""
        return list(self._merges)

    def token_byte_values(self) -> list[bytes]:
        """Return the ordinary tokens, sorted."""
        return sorted(self._mergeable_ranks)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a tokenizer.json (`.json`) or a rank file (`.tiktoken`), whole or not at all."""
        from bpe import formats

        formats.write(self._vocabulary, path)

    def shrink(self, vocab_size: int) -> Encoding:
        """Return the vocabulary that training to `vocab_size` would have given."""
        from bpe.resize import shrink

        return Encoding._from_vocabulary(
            self.name, shrink(self._vocabulary, self.merges, vocab_size)
        )

    # Encoding. `encode`, `encode_ordinary` and `count` are in _encoder.pyx.

    def encode_to_numpy(
        self, text: str, *, allowed_special: Names = frozenset(), disallowed_special: Names = "all"
    ) -> NDArray[np.uint32]:
        """Like `encode`, as an array."""
        import numpy as np

        return np.asarray(self._encode_all([text], allowed_special, disallowed_special)[0])

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int | None = 8,
        allowed_special: Names = frozenset(),
        disallowed_special: Names = "all",
    ) -> list[list[int]]:
        """Return `encode` of each text."""
        ids, offsets = self._encode_all(text, allowed_special, disallowed_special, num_threads)
        return self._to_lists(ids, offsets)

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = 8
    ) -> list[list[int]]:
        """Return `encode_ordinary` of each text."""
        return self._to_lists(*self._encode_all(text, num_threads=num_threads))

    def encode_batch_to_numpy(
        self, texts: Iterable[str], *, num_threads: int | None = None
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Return all ids and their offsets: text i is `ids[offsets[i]:offsets[i + 1]]`."""
        import numpy as np

        ids, offsets = self._encode_all(texts, num_threads=num_threads)
        return np.asarray(ids), np.asarray(offsets, np.int64)

    def count_batch(self, texts: Iterable[str], *, num_threads: int | None = None) -> list[int]:
        """Return `count` of each text."""
        _, offsets = self._encode_all(texts, num_threads=num_threads, counting=True)
        return list(map(int.__sub__, offsets[1:], offsets))

    def encode_bytes(self, data: bytes | bytearray | memoryview) -> list[int]:
        """Return the ids of any bytes. Each run of invalid UTF-8 is one piece."""
        import re

        parts: list[str | bytes | int] = []
        runs = re.split("([\udc80-\udcff]+)", str(data, "utf-8", "surrogateescape"))
        for index, run in enumerate(runs):
            parts += [run.encode("utf-8", "surrogateescape")] if index % 2 else self._parts(run)
        ids, _ = self._run(parts)
        return self._to_lists(ids, (0, len(ids)))[0]

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """Return the id of one token, special or not; KeyError if there is no such token."""
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        if not isinstance(token, bytes):
            raise TypeError(f"a token must be str or bytes, not {type(token).__name__}")
        return self._single_tokens[token]

    def encode_with_unstable(
        self, text: str, *, allowed_special: Names = frozenset(), disallowed_special: Names = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """Return the ids that no continuation of `text` changes, and the ways they could go on."""
        from bpe import unstable

        return unstable.complete(
            self, *self._with_last_piece(text, allowed_special, disallowed_special)
        )

    def split(self, text: str) -> list[str]:
        """Return the pieces that the pattern cuts `text` into. No token spans two of them."""
        pieces = []
        for part in self._parts(text):
            if isinstance(part, str):
                pieces += self._splitter.split(part)
            else:
                pieces.append(part.decode() if isinstance(part, bytes) else self.decode([part]))
        return pieces

    def explain(self, text: str) -> list[Explanation]:
        """Return each piece of `text` with its merges, step by step."""
        from bpe.explain import explain

        return explain(self, text)

    # Budgets

    def encode_with_offsets(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the ids, and each one's span in `text`."""
        from bpe.offsets import encode_with_offsets

        return encode_with_offsets(self, text)

    def truncate(self, text: str, max_tokens: int) -> str:
        """Return a prefix of `text` that encodes to at most `max_tokens`, and nearly fills them."""
        from bpe.budget import truncate

        return truncate(self, text, max_tokens)

    def chunk(self, text: str, max_tokens: int, *, overlap: int = 0) -> list[Chunk]:
        """Cut `text` at natural breaks into chunks that each encode to at most `max_tokens`."""
        from bpe.budget import chunk

        return chunk(self, text, max_tokens, overlap)

    # Decoding. `decode`, `decode_bytes` and `decode_single_token_bytes` are in _decoder.pyx.

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        """Return the bytes of each id."""
        return list(map(self.decode_single_token_bytes, tokens))

    def decode_with_offsets(self, tokens: Iterable[int]) -> tuple[str, list[int]]:
        """Return the text, and the index of the character in which each token begins."""
        from bpe.offsets import decoded_spans

        ids = list(tokens)
        starts = [max(start, 0) for start, _ in decoded_spans(self, ids)]
        return self.decode(ids, "strict"), starts

    def decode_batch(
        self, batch: Iterable[Tokens], *, errors: str = "replace", num_threads: int | None = 8
    ) -> list[str]:
        """Return `decode` of each list, on one thread: reading lists needs the GIL."""
        self._thread_limit(num_threads)
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(
        self, batch: Iterable[Tokens], *, num_threads: int | None = 8
    ) -> list[bytes]:
        """Return `decode_bytes` of each list, on one thread."""
        self._thread_limit(num_threads)
        return list(map(self.decode_bytes, batch))

    def stream_decoder(self) -> StreamDecoder:
        """Return a decoder for ids that arrive one at a time."""
        from bpe.streaming import StreamDecoder

        return StreamDecoder(self)

    # Private names of tiktoken's that other packages use

    @property
    def _pat_str(self) -> str:
        if len(self._tables["patterns"]) != 1:
            raise AttributeError(f"{self!r} does not split with a single pattern")
        return str(self._tables["patterns"][0])

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self._vocabulary.tokens)

    @cached_property
    def _special_tokens(self) -> dict[str, int]:
        return dict(self._tables["special_tokens"])

    @cached_property
    def _special_token_values(self) -> set[int]:
        return set(self._special_tokens.values())

    def _encode_bytes(self, text: bytes) -> list[int]:
        from bpe import unstable

        try:
            return self.encode_ordinary(str(text, "utf-8"))
        except UnicodeDecodeError as error:
            valid, tail = text[: error.start].decode(), text[error.start :]
        return unstable.encode_with_tail(self, *self._with_last_piece(valid, (), ()), tail)

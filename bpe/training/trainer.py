"""`train`: from documents to an `Encoding`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from bpe._count import PieceTable
from bpe.corpus import Corpus
from bpe.encoding import Encoding
from bpe.pretokenize.patterns import resolve_pattern
from bpe.training import counting
from bpe.training.merges import Learner, Pieces
from bpe.vocabulary import MAX_TOKENS, Vocabulary

Texts = Iterable[str] | Corpus | Mapping[str, int] | Mapping[bytes, int]


def train(
    texts: Texts,
    vocab_size: int,
    *,
    pattern: str | None = None,
    special_tokens: Iterable[str] = (),
    min_frequency: int = 2,
    max_token_length: int | None = None,
    base: Encoding | None = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    on_merge: Callable[[bytes, bytes, int], object] | None = None,
    progress: Callable[[str, int, int | None], object] | None = None,
) -> Encoding:
    """Learn a vocabulary.

    Args:
        texts: Documents, a `Corpus`, or a mapping from pieces, which are not split, to counts.
        vocab_size: The result's `n_vocab`, special tokens included.
        pattern: The pre-split: a name or a regex. The default is "o200k".
        special_tokens: These take the last ids. In the text they are boundaries.
        min_frequency: The fewest occurrences for which a pair is merged.
        max_token_length: The most bytes in a learned token.
        base: A vocabulary to continue. Its ids and its pattern stay.
        num_threads: The most threads to count pieces on. The default is one for each core.
        executor: Counts the pieces of a `Corpus` instead, for example on a cluster.
        on_merge: Called with the left and right token and the count of each merge.
        progress: Called with the stage ("count" or "merge"), the work done, and the total if known.
    """
    return run_training(**locals())[0]


def run_training(
    texts: Texts,
    vocab_size: int,
    *,
    pattern: str | None,
    special_tokens: Iterable[str],
    min_frequency: int,
    max_token_length: int | None,
    base: Encoding | None,
    num_threads: int | None,
    executor: Executor | None,
    on_merge: Callable[[bytes, bytes, int], object] | None,
    progress: Callable[[str, int, int | None], object] | None,
) -> tuple[Encoding, float]:
    """Do as `train` does, and also return the bytes per token on the training text."""
    _check_number("vocab_size", vocab_size, 256, MAX_TOKENS)
    _check_number("min_frequency", min_frequency, 0, 2**62)
    if max_token_length is not None:
        _check_number("max_token_length", max_token_length, 1, 2**62)
    report = progress or (lambda *_: None)
    start = _starting_point(base, pattern)
    first_id = 256 if base is None else base.n_vocab
    specials = _new_specials(special_tokens, start)
    merge_count = int(vocab_size) - first_id - len(specials)
    if base is not None and vocab_size <= first_id:
        raise ValueError(f"vocab_size must exceed the base's {first_id:,}, but is {vocab_size:,}")
    if merge_count < 0:
        raise ValueError(
            f"vocab_size {vocab_size:,} has no room for {len(specials)} special tokens "
            f"after the first {first_id:,} ids"
        )

    engine = Encoding._from_vocabulary("start", _with_specials(start, specials, first_id))
    table = _count(engine, texts, num_threads, executor, partial(report, "count"))
    pieces, text_bytes = _first_tokens(table, base)
    del table
    tokens = [b""] * first_id
    for token, id_ in start.tokens.items():
        tokens[id_] = token
    learner = Learner(
        pieces, tokens, engine._single_tokens, merge_count, min_frequency, max_token_length
    )
    del pieces

    merges = engine.merges
    for done, (left, right, count) in enumerate(learner, 1):
        merges.append((learner.tokens[left], learner.tokens[right]))
        if on_merge:
            on_merge(*merges[-1], count)
        report("merge", done, merge_count)
    learned = {token: id_ for id_, token in enumerate(learner.tokens[first_id:], first_id)}
    vocabulary = replace(start, tokens={**start.tokens, **learned}, merges=merges)
    vocabulary = _with_specials(vocabulary, specials, len(learner.tokens))
    encoding = Encoding._from_vocabulary("trained", vocabulary)
    if len(learned) < merge_count:
        limit = f" within {max_token_length} bytes" if max_token_length else ""
        often = f" that occurs at least {min_frequency} times" if min_frequency > 1 else ""
        warnings.warn(
            f"the vocabulary has {encoding.n_vocab:,} tokens, not {vocab_size:,}: "
            f"no pair{often} is left to merge{limit}",
            stacklevel=3,
        )
    return encoding, text_bytes / learner.token_count


def _check_number(name: str, value: int, least: int, most: int) -> None:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value:,}")


def _starting_point(base: Encoding | None, pattern: str | None) -> Vocabulary:
    if base is None:
        tokens = {bytes([byte]): byte for byte in range(256)}
        patterns = (resolve_pattern("o200k" if pattern is None else pattern),)
        return Vocabulary(tokens, patterns, merges=[], whole_pieces=False)
    if not isinstance(base, Encoding):
        raise TypeError(f"base must be an Encoding, not {type(base).__name__}")
    if pattern is not None and (resolve_pattern(pattern),) != base._vocabulary.patterns:
        raise ValueError("a base keeps its own pattern: leave pattern out")
    return base._vocabulary


def _new_specials(names: Iterable[str], start: Vocabulary) -> list[str]:
    if isinstance(names, str | Mapping):
        raise TypeError(f"special_tokens must be a list of names, not {names!r}")
    # A set has no order of its own, and ids must not differ from run to run.
    ordered = sorted(names) if isinstance(names, set | frozenset) else list(names)
    if len(set(ordered)) < len(ordered):
        raise ValueError(f"a special token is given twice in {ordered}")
    return [name for name in ordered if name not in {*start.special_tokens, *start.added_tokens}]


def _with_specials(vocabulary: Vocabulary, names: list[str], first_id: int) -> Vocabulary:
    new = {name: id_ for id_, name in enumerate(names, first_id)}
    return replace(vocabulary, special_tokens={**vocabulary.special_tokens, **new})


def _count(
    engine: Encoding,
    texts: Texts,
    num_threads: int | None,
    executor: Executor | None,
    report: counting.Report,
) -> PieceTable:
    threads = engine._thread_limit(num_threads)
    if isinstance(texts, str | bytes | os.PathLike):
        raise TypeError(
            "texts must be many documents: for one text pass [text], "
            "and for a file or folder pass bpe.Corpus(path)"
        )
    if executor is not None:
        if not isinstance(texts, Corpus):
            raise TypeError("with an executor, texts must be a Corpus that its workers can read")
        return counting.count_on_executor(engine, texts, executor, report)
    if isinstance(texts, Corpus):
        return counting.count_corpus(engine, texts, threads, report)
    if isinstance(texts, Mapping):
        return counting.count_mapping(texts.items())
    return counting.count_documents(engine, texts, threads, report)


def _first_tokens(table: PieceTable, base: Encoding | None) -> tuple[Pieces, int]:
    """Return the pieces as bytes or as the base's tokens, and the size of the text."""
    if not table:
        raise ValueError("the corpus is empty: there is no text to train on")
    joined, *numbers = table.export()
    lengths, counts = (np.frombuffer(column, np.int64) for column in numbers)
    text_bytes = int(lengths @ counts)
    if base is None:
        return Pieces(np.frombuffer(joined, np.uint8), lengths, counts), text_bytes
    data = bytes(joined)
    ids, offsets = base._run(data[a:b] for a, b in pairwise([0, *lengths.cumsum().tolist()]))
    return Pieces(np.asarray(ids), np.diff(offsets), counts), text_bytes

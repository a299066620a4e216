"""Count the distinct pieces of a corpus: on this machine's cores, or on any executor."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from itertools import chain

from bpe._count import PieceTable
from bpe._text import repaired
from bpe.corpus import Batch, Corpus, Unit
from bpe.corpus.units import total_size
from bpe.engine import Engine
from bpe.threads import map_ahead

Report = Callable[[int, int | None], object]  # bytes done, and in all

_BATCH_CHARACTERS = 2**20
_UNIT_BYTES = 2**22
_TASK_BYTES = 2**28
_MIN_TASKS = 16


def count_mapping(piece_counts: Iterable[tuple[str | bytes, int]]) -> PieceTable:
    """Take counts that the caller made."""
    table, total = PieceTable(), 0
    for piece, count in piece_counts:
        if not isinstance(piece, str | bytes):
            raise TypeError(f"a piece must be str or bytes, not {type(piece).__name__}")
        if not hasattr(count, "__index__"):
            raise TypeError(f"the count of {piece!r} must be an int, not {count!r}")
        if count < 0:
            raise ValueError(f"the count of {piece!r} is negative")
        data = repaired(piece).encode() if isinstance(piece, str) else bytes(piece)
        total += len(data) * int(count)
        if total >= 2**63:
            raise ValueError("the counts add up to more than 2**63 bytes of text")
        if data and count:
            table.add(data, count)
    return table


def count_documents(
    engine: Engine, documents: Iterable[str], threads: int, report: Report
) -> PieceTable:
    """Count an iterable, which only the calling thread advances."""
    return _count(engine, ([batch] for batch in _batches(engine, documents)), None, threads, report)


def count_corpus(engine: Engine, corpus: Corpus, threads: int, report: Report) -> PieceTable:
    """Count files, each thread reading its own units where they are many enough to share."""
    units = corpus.units(_UNIT_BYTES, engine._last_cut)
    total = total_size(units)

    def jobs() -> Iterator[Iterable[Batch]]:
        for unit in units:
            batches = unit.batches(engine._last_cut)
            if unit.size is None or unit.size > 2 * _UNIT_BYTES:  # a pipe, or a compressed file
                yield from ([batch] for batch in batches)
            else:
                yield batches

    return _count(engine, jobs(), total, threads, report)


def count_on_executor(
    engine: Engine, corpus: Corpus, executor: Executor, report: Report
) -> PieceTable:
    """Count files that the executor's workers can read. Only the counts come back."""
    total = total_size(corpus.units())
    if total is None:
        raise ValueError("workers cannot read standard input or a pipe: save it as a file first")
    units = corpus.units(min(total // _MIN_TASKS + 1, _TASK_BYTES), engine._last_cut)
    sizes = {executor.submit(_count_unit, engine, unit): unit.size or 0 for unit in units}
    table, done = PieceTable(), 0
    try:
        for future in as_completed(sizes):
            table.absorb(*future.result())
            done += sizes.pop(future)
            report(done, total)
    finally:
        for future in sizes:
            future.cancel()
    return table


def _count_unit(engine: Engine, unit: Unit) -> tuple[bytearray, bytearray, bytearray]:
    return _count(engine, [unit.batches(engine._last_cut)], None, 1, lambda *_: None).export()


def _count(
    engine: Engine, jobs: Iterable[Iterable[Batch]], total: int | None, threads: int, report: Report
) -> PieceTable:
    """Run jobs on threads, each with a table of its own, with only a few jobs read ahead."""
    tables: dict[int, PieceTable] = {}

    def run(job: Iterable[Batch]) -> int:
        table = tables.setdefault(threading.get_ident(), PieceTable())
        size = 0
        for batch in job:
            _count_texts(engine, batch.texts, table)
            size += batch.size
        return size

    done = 0
    for size in map_ahead(run, jobs, threads, ahead=2 * threads):
        done += size
        report(done, total)
    first, *others = sorted(tables.values(), key=len, reverse=True) or [PieceTable()]
    for other in others:
        first.absorb(*other.export())
    return first


def _count_texts(engine: Engine, texts: list[str], table: PieceTable) -> None:
    """Special tokens are boundaries, and none of their text is counted."""
    if engine._are_plain(texts, "all", ()):
        table.add_parts(engine._splitter, map(repaired, texts))
    else:
        parts = chain.from_iterable(engine._parts(text, "all") for text in texts)
        table.add_parts(engine._splitter, parts)


def _batches(engine: Engine, documents: Iterable[str]) -> Iterator[Batch]:
    """Group short documents and divide long ones."""
    texts: list[str] = []
    size = 0
    for document in documents:
        if not isinstance(document, str):
            raise TypeError(f"a document must be str, not {type(document).__name__}")
        start = 0
        for end in range(_BATCH_CHARACTERS, len(document), _BATCH_CHARACTERS):
            if cut := engine._last_cut(document[end - _BATCH_CHARACTERS : end]):
                cut += end - _BATCH_CHARACTERS
                yield Batch([document[start:cut]], True, cut - start, 0)
                start = cut
        texts.append(document[start:])
        size += len(document) - start
        if size + len(texts) >= _BATCH_CHARACTERS:
            yield Batch(texts, False, size, 0)
            texts, size = [], 0
    yield Batch(texts, False, size, 0)

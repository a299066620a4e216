"""The output folder: which files are ours, and whether a run may go on there."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from bpe.shards.manifest import MANIFEST, Input, Manifest, Options, write_record

WORK = ".bpe-work"
_START_OVER = "choose another folder, or replace it with --overwrite (overwrite=True)"


def shard_stem(options: Options, split: str, number: int) -> str:
    return f"{options.name}_{split}_{number:06d}" if options.shard_size else split


def is_output(name: str, options: Options) -> bool:
    """Whether a run with these options could write a file of that name."""
    stem = rf"{re.escape(options.name)}_(val|train)_\d{{6,}}" if options.shard_size else "val|train"
    return name == MANIFEST or bool(re.fullmatch(rf"({stem})\.(bin|idx)", name))


def claim(folder: Path, wanted: Manifest, overwrite: bool) -> Manifest:
    """Make the folder ready for `wanted`. Return the manifest that it then has."""
    folder.mkdir(parents=True, exist_ok=True)
    found = None
    with suppress(FileNotFoundError, ValueError):
        found = Manifest.load(folder)
    if overwrite or not found:
        taken = _outputs(folder, wanted.options) | _outputs(folder, (found or wanted).options)
        if taken and not overwrite:
            raise FileExistsError(f"{min(taken)} already exists: {_START_OVER}")
        _remove(folder, taken)
    elif change := next(_changes(found, wanted), None):
        raise FileExistsError(f"{folder} holds the output of another run ({change}): {_START_OVER}")
    elif found.complete and all(file.is_in(folder) for file in found.files):
        remove_work(folder)
        return found
    write_record(folder / MANIFEST, wanted)
    return wanted


def _changes(found: Manifest, wanted: Manifest) -> Iterator[str]:
    if found.vocabulary.sha256 != wanted.vocabulary.sha256:
        yield "the vocabulary differs"
    for name in Options.__struct_fields__:
        old, new = getattr(found.options, name), getattr(wanted.options, name)
        # A run that stopped at a bad record has skipped none, so all its work is still right.
        if old != new and not (name == "skip_bad_records" and new and not found.complete):
            yield f"{name} was {old!r} and is now {new!r}"
    yield from input_changes(found.inputs, wanted.inputs)
    if any(file.size is None for file in wanted.inputs):
        yield "input from a pipe cannot be compared or resumed"


def input_changes(before: list[Input], after: list[Input]) -> Iterator[str]:
    for old, new in zip_longest(before, after):
        if old and new and old.path == new.path:
            if old != new:
                yield f"{new.path} has changed"
        elif new and new.path not in {file.path for file in before}:
            yield f"{new.path} is a new input"
        else:
            yield f"the inputs differ from {(old or new).path} on"


def open_work(folder: Path, key: str) -> Path:
    """Return the work folder of one division into units, without drafts or other runs' tickets."""
    work = folder / WORK / key
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.iterdir()) - {work}:
        shutil.rmtree(other, ignore_errors=True)
    for path in [*work.glob("*.ticket"), *work.glob(".*.tmp"), *folder.glob(f".{MANIFEST}.*.tmp")]:
        path.unlink(missing_ok=True)
    return work


def remove_work(folder: Path) -> None:
    shutil.rmtree(folder / WORK, ignore_errors=True)


def abandon_if_empty(folder: Path, options: Options) -> None:
    """Undo a claim under which no shard was finished."""
    if (taken := _outputs(folder, options)) == {folder / MANIFEST}:
        _remove(folder, taken)


def _outputs(folder: Path, options: Options) -> set[Path]:
    return {folder / name for name in os.listdir(folder) if is_output(name, options)}


def _remove(folder: Path, paths: set[Path]) -> None:
    remove_work(folder)
    # The manifest goes last: until then it says whose the remaining shards are.
    for path in sorted(paths, key=lambda path: path.name == MANIFEST):
        path.unlink()

"""One timing, in a process of its own so that no cache has seen the text."""

from __future__ import annotations

import importlib
import json
import os
import pickle
import sys
import time
import zlib
from array import array
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bpe.bench.contenders import CONTENDERS, Calls

JOBS = {
    "arrays": "documents to arrays",
    "lists": "documents to lists",
    "lines": "one call per line",
    "decode": "lists to text",
}
_WARM_UP = "Warm up."


def run(calls: Calls, job: str, inputs: list[Any]) -> dict[str, Any]:
    """Return the seconds of two passes over `inputs`, and a digest of the results."""
    call: Callable[[Any], Any] | None = {"arrays": calls.batch, "decode": calls.decode}.get(
        job, calls.encode
    )
    if call is None:
        return {}
    call({"arrays": [_WARM_UP], "decode": inputs[0][:1]}.get(job, _WARM_UP))
    if job == "arrays":
        inputs = [inputs]
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        deque(map(call, inputs), maxlen=0)
        seconds.append(time.perf_counter() - start)
    results = map(call, inputs)
    return {
        "seconds": seconds,
        "digest": digest(map(calls.flatten, results) if job == "arrays" else results),
    }


def digest(results: Any) -> list[int | None]:
    """Return the size of some results, and unless they are mere counts, a checksum."""
    size, checksum = 0, 0
    counts = False
    for result in results:
        if counts := isinstance(result, int):
            size += 4 * result
            continue
        if isinstance(result, list):
            result = array("I", result)
        data = memoryview(result.encode() if isinstance(result, str) else result)
        size, checksum = size + data.nbytes, zlib.crc32(data, checksum)
    return [size, None if counts else checksum]


def main(folder: str, contender: str, job: str) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    module, _, open_calls = CONTENDERS[contender]
    files = pickle.loads(Path(folder, "files").read_bytes())
    calls = open_calls(importlib.import_module(module), files)
    print(json.dumps(run(calls, job, pickle.loads(Path(folder, job).read_bytes()))))


if __name__ == "__main__":
    main(*sys.argv[1:])

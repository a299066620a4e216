"""Measure commands in fresh processes, in turn, and print the figures as Markdown tables."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import threading
from contextlib import contextmanager, suppress
from statistics import median
from typing import NamedTuple

import psutil

BPE = [sys.executable, "-m", "bpe"]

# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), f"{time.perf_counter() - start} {usage.ru_maxrss * 1024}".encode())
sys.exit(status and 1)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # peak resident size: of the process, or sampled with its children
    output: bytes


def python(source, *arguments):
    return [sys.executable, "-c", textwrap.dedent(source), *arguments]


def pinned(command):
    return ["taskset", "-c", str(max(os.sched_getaffinity(0))), *command]


def run(command, stdout=subprocess.PIPE):
    """Run a command to its end, which must be a success."""
    samples, ended = [0], threading.Event()

    def sample():
        while not ended.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(p.memory_info().rss for p in process.children(recursive=True)))

    with tempfile.TemporaryFile() as report:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, str(report.fileno()), *map(str, command)]
        process = psutil.Popen(launcher, stdout=stdout, pass_fds=[report.fileno()])
        threading.Thread(target=sample, daemon=True).start()
        output, _ = process.communicate()
        ended.set()
        if process.returncode:
            sys.exit(f"failed: {command}")
        report.seek(0)
        seconds, peak = map(float, report.read().split())
    return Run(seconds, max(peak, *samples) / 1e6, output)


def in_turn(commands, runs, stdout=subprocess.PIPE):
    """Run each named command once a round, so that a slow spell falls on all alike."""
    results = {name: [] for name in commands}
    for name in [*commands] * runs:
        results[name].append(run(commands[name], stdout))
    return results


def seconds(results):
    return median(result.seconds for result in results)


def peak(results):
    return max(result.megabytes for result in results)


def printed(results, index=0):
    """The median of one number in the JSON list that each run printed."""
    return median(json.loads(result.output)[index] for result in results)


def agree(groups, index):
    """Stop unless all runs printed the same thing at `index`, such as a checksum of their ids."""
    if len({json.loads(each.output)[index] for results in groups for each in results}) != 1:
        sys.exit("the contenders' results differ")


def header(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


@contextmanager
def text_file(documents, megabytes):
    """Give the path of a text file of about that size, repeating the documents if need be."""
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        while file.tell() < megabytes * 1e6:
            for document in documents:
                if file.tell() < megabytes * 1e6:
                    file.write(document.encode() + b"\n\n")
        file.flush()
        yield file.name


def need_local_vocabularies():
    """Peers would otherwise download from a vocabulary's publisher."""
    if not {"BPE_VOCAB_DIR", "TIKTOKEN_CACHE_DIR"} <= set(os.environ):
        sys.exit("first run: export $(python tests/published.py FOLDER)")
    os.environ["BPE_OFFLINE"] = "1"

"""Time what throughput leaves out: loading, threads, long pieces, memory and the command line.

python benchmarks/encoder.py corpus/*.jsonl --only load threads
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import processes
from processes import BPE, agree, header, in_turn, peak, pinned, printed, python, row, seconds

import bpe

LOAD = """
import os, sys, time
start = time.perf_counter()
if sys.argv[1] == "splintr":
    import splintr
    enc = splintr.Tokenizer.from_pretrained(sys.argv[2])  # from a copy in its wheel
else:
    enc = __import__(sys.argv[1]).get_encoding(sys.argv[2])
ids = enc.encode("Hello, world")
print([time.perf_counter() - start, hash(tuple(ids))])
"""
THREADS = """
import os, sys, time, zlib, bpe
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy's import leaves a thread spinning on a core
vocab, shape, threads, *inputs = sys.argv[1:]
enc, texts = bpe.get_encoding(vocab), list(bpe.Corpus(*inputs))
texts = ["\\n\\n".join(texts)] if shape == "one text" else texts
enc.encode_batch_to_numpy(["Warm up."])
start = time.perf_counter()
ids, _ = enc.encode_batch_to_numpy(texts, num_threads=int(threads))
print([time.perf_counter() - start, zlib.crc32(ids)])
"""
LONG_PIECE = """
import random, sys, time
library, vocab, alphabet, size = sys.argv[1:]
enc = __import__(library).get_encoding(vocab)
text = "".join(random.Random(0).choices(alphabet, k=int(size) // len(alphabet[0].encode())))
enc.encode_ordinary("Warm up.")
start = time.perf_counter()
ids = enc.encode_ordinary(text)
print([time.perf_counter() - start, hash(tuple(ids))])
"""
MEMORY = """
import json, sys, psutil
resident = lambda: psutil.Process().memory_info().rss / 1e6
before = resident()
import bpe
enc = bpe.get_encoding(sys.argv[1])
enc.encode("Hello, world")
sizes = [resident() - before]
for _ in range(10):
    for line in open(sys.argv[2], encoding="utf-8"):
        enc.encode_ordinary(line)
    sizes.append(resident() - before)
print(sizes)
"""
TIKTOKEN_ONE_LINER = """
import sys, tiktoken
print(*tiktoken.get_encoding(sys.argv[1]).encode(open(sys.argv[2]).read()))
"""
ALPHABETS = {
    "`a`": "a",
    "random letters": "etaoinshrdlu",
    "random Chinese": "的一是不了人我在有他这中大来上",
}


def load(args):
    header(
        "import, load and first ids, ms", "bpe, cached", "bpe, first time", "splintr", "tiktoken"
    )
    for vocab in "o200k_base", "cl100k_base":
        bpe.get_encoding(vocab)
        with tempfile.TemporaryDirectory() as folder:
            afresh = ["sh", "-c", 'BPE_CACHE_DIR=$(mktemp -d -p "$0") exec "$@"', folder]
            commands = [
                pinned(python(LOAD, name, vocab)) for name in ("bpe", "splintr", "tiktoken")
            ]
            commands.insert(1, afresh + commands[0])
            results = in_turn(dict(enumerate(commands)), 2 * args.runs + 1).values()
        agree(results, 1)
        row(vocab, *(f"{1000 * printed(each):.1f}" for each in results))


def threads(args):
    header("two threads over one", "batch", "one text")
    for inputs in [*([path] for path in args.inputs), args.inputs]:
        gains = []
        for shape in "batch", "one text":
            commands = {n: python(THREADS, args.vocab, shape, n, *inputs) for n in (1, 2)}
            results = in_turn(commands, args.runs)
            agree(results.values(), 1)
            gains.append(f"{printed(results[1]) / printed(results[2]):.2f}x")
        row(Path(inputs[0]).stem if len(inputs) == 1 else "all", *gains)


def long_piece(args):
    header("one piece", "1 MB, ms", "tiktoken, ms", "lead", "10 MB over 1 MB")
    for name, alphabet in ALPHABETS.items():
        cases = ("bpe", 10**6), ("tiktoken", 10**6), ("bpe", 10**7)
        commands = {c: pinned(python(LONG_PIECE, c[0], args.vocab, alphabet, c[1])) for c in cases}
        results = list(in_turn(commands, args.runs).values())
        agree(results[:2], 1)
        ours, theirs, longer = (1000 * printed(each) for each in results)
        row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}x", f"{longer / ours:.1f}x")


def memory(args):
    header("MB above the interpreter", "loaded", "after one pass", "after ten")
    documents = list(bpe.Corpus(*args.inputs))
    with processes.text_file(
        documents, sum(len(each.encode()) for each in documents) / 1e6
    ) as path:
        results = [processes.run(pinned(python(MEMORY, args.vocab, path)))]
    row(args.vocab, *(f"{printed(results, index):.0f}" for index in (0, 1, -1)))


def commands(args):
    header("whole process", "seconds", "peak MB")
    documents, vocab = list(bpe.Corpus(*args.inputs)), ["--vocab", args.vocab]
    for megabytes in 0, args.megabytes / 5, args.megabytes:
        sample = (documents, megabytes) if megabytes else (["The cat sat on the mat."], 1e-6)
        with processes.text_file(*sample) as path, tempfile.NamedTemporaryFile() as ids:
            each = {"`bpe encode`": [*BPE, "encode", path, *vocab]}
            processes.run(each["`bpe encode`"], ids)
            each["`bpe decode`"] = [*BPE, "decode", ids.name, *vocab]
            each["`bpe count`"] = [*BPE, "count", path, *vocab]
            if not megabytes:
                each["a tiktoken one-liner"] = python(TIKTOKEN_ONE_LINER, args.vocab, path)
            size = f"{os.path.getsize(path) / 1e6:.0f} MB" if megabytes else "one line"
            for name, results in in_turn(each, args.runs, subprocess.DEVNULL).items():
                row(f"{name}, {size}", f"{seconds(results):.2f}", f"{peak(results):.0f}")


def main():
    jobs = {job.__name__: job for job in (load, threads, long_piece, memory, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", help="files or folders of text")
    parser.add_argument("--vocab", default="o200k_base", choices=["o200k_base", "cl100k_base"])
    parser.add_argument("--megabytes", type=float, default=500, help="of the inputs, repeated")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    args = parser.parse_args()
    processes.need_local_vocabularies()
    bpe.get_encoding(args.vocab)  # so that its tables are cached
    for name in args.only:
        jobs[name](args)


if __name__ == "__main__":
    main()

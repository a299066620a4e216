"""Time `chunk` beside its peers, `truncate` against text size, and `bpe count` on a large file.

    python benchmarks/budgets.py corpus/*.jsonl --megabytes 500

Each figure comes from a fresh process. The peers run on tiktoken, which must find the vocabulary
in $TIKTOKEN_CACHE_DIR: `python tests/published.py FOLDER` fills one.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import bpe

CHUNKERS = "bpe", "semchunk", "LangChain recursive", "LangChain by token"
LIBRARY_COUNT = """
import sys, bpe
with open(sys.argv[2], encoding="utf-8", newline="") as file:
    print(bpe.get_encoding(sys.argv[1]).count(file.read()))
"""


def chunker(name, vocab, budget):
    if name == "bpe":
        return partial(bpe.get_encoding(vocab).chunk, max_tokens=budget)
    import tiktoken

    if name == "semchunk":
        import semchunk

        return semchunk.chunkerify(tiktoken.get_encoding(vocab), budget)
    from langchain_text_splitters import RecursiveCharacterTextSplitter, TokenTextSplitter

    recursive = RecursiveCharacterTextSplitter.from_tiktoken_encoder
    make = recursive if name == "LangChain recursive" else TokenTextSplitter
    return make(vocab, chunk_size=budget, chunk_overlap=0, disallowed_special=()).split_text


def time_chunker(args):
    """In a process of its own, on one core: print MB/s, the chunks, and those over budget."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    documents = list(bpe.Corpus(*args.inputs))
    split = chunker(args.chunker, args.vocab, args.max_tokens)
    split("Warm up. 热身。" * args.max_tokens)
    start = time.perf_counter()
    chunks = list(map(split, documents))
    seconds = time.perf_counter() - start
    texts = [getattr(chunk, "text", chunk) for each in chunks for chunk in each]
    over = sum(count > args.max_tokens for count in bpe.get_encoding(args.vocab).count_batch(texts))
    megabytes = sum(len(document.encode()) for document in documents) / 1e6
    print(json.dumps([megabytes / seconds, len(texts), over]))


def compare_chunkers(args):
    print(f"| text | chunks of {args.max_tokens} | MB/s | bpe's lead | chunks | over budget |")
    print("|---|---|---|---|---|---|")
    for path in args.inputs:
        command = [sys.executable, __file__, path, f"--vocab={args.vocab}"]
        command += [f"--max-tokens={args.max_tokens}", "--chunker"]
        runs = {name: [] for name in CHUNKERS}
        for name in CHUNKERS * args.runs:
            runs[name].append(json.loads(subprocess.check_output([*command, name])))
        speeds = {name: statistics.median(run[0] for run in runs[name]) for name in runs}
        for name, speed in speeds.items():
            _, chunks, over = runs[name][0]
            lead = speeds["bpe"] / speed
            print(f"| {Path(path).stem} | {name} | {speed:.1f} | {lead:.1f}x | {chunks} | {over} |")


def time_truncate(args):
    encoding, text = bpe.get_encoding(args.vocab), "\n\n".join(bpe.Corpus(*args.inputs))
    print(f"| characters | truncate to {args.max_tokens}, repeated, µs |\n|---|---|")
    for size in 10**4, 10**5, 10**6, 10**7:
        call = partial(encoding.truncate, (text * (size // len(text) + 1))[:size], args.max_tokens)
        print(f"| {size:,} | {statistics.median(timeit.repeat(call, number=20)) / 20e-6:.0f} |")


def run_process(command):
    """Return a command's seconds, peak megabytes and output."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, json.loads(output)


def compare_counts(args):
    print("| MB | `bpe count`, s | library, s | ratio | `bpe count`, peak MB | library, peak MB |")
    print("|---|---|---|---|---|---|")
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        for megabytes in args.megabytes / 5, args.megabytes:
            while file.tell() < megabytes * 1e6:
                for document in bpe.Corpus(*args.inputs):
                    if file.tell() < megabytes * 1e6:
                        file.write(document.encode() + b"\n\n")
            file.flush()
            command = ["-m", "bpe", "count", file.name, "--vocab", args.vocab, "--json"]
            commands = command, ["-c", LIBRARY_COUNT, args.vocab, file.name]
            runs = [run_process(each) for each in commands * args.runs]
            if runs[0][2]["input_tokens"] != runs[1][2]:
                sys.exit("the command's count differs from the library's")
            ours, library = (statistics.median(run[0] for run in runs[i::2]) for i in (0, 1))
            print(
                f"| {file.tell() / 1e6:.0f} | {ours:.2f} | {library:.2f} | {ours / library:.2f} "
                f"| {runs[0][1]:.0f} | {runs[1][1]:.0f} |"
            )


def main():
    # `count` goes first: a child's peak memory starts from that of this process.
    jobs = {"count": compare_counts, "chunk": compare_chunkers, "truncate": time_truncate}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", help="text files, or JSON Lines with a text field")
    parser.add_argument("--vocab", default="o200k_base", choices=["o200k_base", "cl100k_base"])
    parser.add_argument("--max-tokens", type=int, default=512)
    parser.add_argument("--megabytes", type=float, default=500, help="of the inputs, repeated")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=jobs)
    parser.add_argument("--chunker", choices=CHUNKERS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.chunker:
        time_chunker(args)
        return
    if "TIKTOKEN_CACHE_DIR" not in os.environ:
        parser.error("set TIKTOKEN_CACHE_DIR to a folder that tests/published.py has filled")
    bpe.get_encoding(args.vocab)  # so that its tables are cached
    for name in [args.only] if args.only else jobs:
        jobs[name](args)
        print()


if __name__ == "__main__":
    main()

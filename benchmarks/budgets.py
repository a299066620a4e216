"""Time `chunk` beside its peers, `truncate` against text size, and `bpe count` on a large file.

    python benchmarks/budgets.py corpus/*.jsonl --megabytes 500

Each figure comes from a fresh process. The peers run on tiktoken.
"""

import argparse
import json
import os
import statistics
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import processes
from processes import BPE, header, in_turn, peak, pinned, printed, python, row, seconds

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
    """In a process of its own: print MB/s, and how many chunks are over budget."""
    documents = list(bpe.Corpus(*args.inputs))
    split = chunker(args.chunker, args.vocab, args.max_tokens)
    split("热身。" * args.max_tokens)
    start = time.perf_counter()
    chunks = list(map(split, documents))
    elapsed = time.perf_counter() - start
    texts = [getattr(chunk, "text", chunk) for each in chunks for chunk in each]
    over = sum(count > args.max_tokens for count in bpe.get_encoding(args.vocab).count_batch(texts))
    megabytes = sum(len(document.encode()) for document in documents) / 1e6
    print(json.dumps([megabytes / elapsed, over]))


def compare_chunkers(args):
    header(f"chunks of {args.max_tokens} tokens, MB/s", *CHUNKERS, "lead")
    for path in args.inputs:
        command = [sys.executable, __file__, path, "--vocab", args.vocab]
        command += ["--max-tokens", args.max_tokens, "--chunker"]
        results = in_turn({name: pinned([*command, name]) for name in CHUNKERS}, args.runs).values()
        ours, *theirs = map(printed, results)
        cells = [
            f"{printed(each):.1f}" + (f", {over} over budget" if (over := printed(each, 1)) else "")
            for each in results
        ]
        row(Path(path).stem, *cells, f"{ours / max(theirs):.1f}x")


def time_truncate(args):
    encoding, text = bpe.get_encoding(args.vocab), "\n\n".join(bpe.Corpus(*args.inputs))
    header("characters", f"truncate to {args.max_tokens}, repeated, µs")
    for size in 10**4, 10**5, 10**6, 10**7:
        call = partial(encoding.truncate, (text * (size // len(text) + 1))[:size], args.max_tokens)
        row(f"{size:,}", f"{statistics.median(timeit.repeat(call, number=20)) / 20e-6:.0f}")


def compare_counts(args):
    header("MB", "`bpe count`", "`count(file.read())`", "ratio")
    for megabytes in args.megabytes / 5, args.megabytes:
        with processes.text_file(list(bpe.Corpus(*args.inputs)), megabytes) as path:
            commands = {
                "command": [*BPE, "count", path, "--vocab", args.vocab, "--json"],
                "library": python(LIBRARY_COUNT, args.vocab, path),
            }
            command, library = results = in_turn(commands, args.runs).values()
            if json.loads(command[0].output)["input_tokens"] != int(library[0].output):
                sys.exit("the command's count differs from the library's")
            cells = (f"{seconds(each):.2f} s, {peak(each):.0f} MB" for each in results)
            ratio = seconds(command) / seconds(library)
            row(f"{os.path.getsize(path) / 1e6:.0f}", *cells, f"{ratio:.2f}")


def main():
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
    processes.need_local_vocabularies()
    bpe.get_encoding(args.vocab)  # so that its tables are cached
    for name in [args.only] if args.only else jobs:
        jobs[name](args)


if __name__ == "__main__":
    main()

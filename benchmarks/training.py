"""Time training, from a text file to a vocabulary, as whole processes beside the Rust trainers.

python benchmarks/training.py corpus/*.jsonl
"""

import argparse
import os
import random
import sys
import tempfile

import processes
from processes import header, in_turn, peak, pinned, python, row, seconds

import bpe

# Each script gets a text file and a vocabulary size, and splits with GPT-2's pattern.
SCRIPTS = {
    "bpe": """
        import sys, bpe
        bpe.train(bpe.Corpus(sys.argv[1]), int(sys.argv[2]), pattern="gpt2")
    """,
    "gigabpe": """
        import sys, gigabpe
        path, size = sys.argv[1], int(sys.argv[2])
        gigabpe.train_bpe([path], size, pretokenizer="bytelevel", min_frequency=2)
    """,
    "rustbpe": """
        import sys, rustbpe
        from bpe.pretokenize.patterns import GPT2
        lines = open(sys.argv[1], encoding="utf-8", newline="")
        rustbpe.Tokenizer().train_from_iterator(lines, int(sys.argv[2]), pattern=GPT2)
    """,
}


def compare(label, path, vocab_size, names, runs, one_core=True):
    commands = {name: python(SCRIPTS[name], path, vocab_size) for name in names}
    results = in_turn({n: pinned(c) if one_core else c for n, c in commands.items()}, runs)
    cells = {name: f"{seconds(each):.2f} s, {peak(each):.0f} MB" for name, each in results.items()}
    lead = seconds(results["gigabpe"]) / seconds(results["bpe"]) if "gigabpe" in names else None
    row(
        label,
        f"{vocab_size:,}",
        *(cells.get(n, "") for n in SCRIPTS),
        f"{lead:.2f}x" if lead else "",
    )


def check_against_rustbpe(documents):
    import rustbpe

    ours, theirs = bpe.train(documents, 32768, min_frequency=1), rustbpe.Tokenizer()
    theirs.train_from_iterator(iter(documents), 32768, pattern=ours._pat_str)
    if ours._mergeable_ranks != {bytes(token): id_ for token, id_ in theirs.get_mergeable_ranks()}:
        sys.exit("the merges differ from rustbpe's")
    print(f"All {len(ours.merges):,} merges equal rustbpe's.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", help="files or folders of text")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    documents = list(bpe.Corpus(*args.inputs))
    size = sum(len(document.encode()) for document in documents) / 1e6
    check_against_rustbpe(documents)

    header("text", "tokens", *SCRIPTS, "lead over gigabpe")
    two = ["bpe", "gigabpe"]
    with processes.text_file(documents, size) as path:
        compare(f"{size:.0f} MB", path, 32768, SCRIPTS, args.runs)
        cores = len(os.sched_getaffinity(0))
        compare(f"{size:.0f} MB, {cores} cores", path, 32768, two, args.runs, one_core=False)
        compare(f"{size:.0f} MB", path, 200_000, two, args.runs)
    for label, megabytes, vocab_size in ("1 MB", 1, 1000), ("the text ten times", 10 * size, 32768):
        with processes.text_file(documents, megabytes) as path:
            compare(label, path, vocab_size, two, args.runs)
    for megabytes in 1, 10:
        with tempfile.NamedTemporaryFile(suffix=".txt") as file:
            file.write(bytes(random.Random(0).choices(b"acgt", k=megabytes * 10**6)))
            file.flush()
            compare(f"one piece of {megabytes} MB", file.name, 1000, ["bpe"], args.runs)


if __name__ == "__main__":
    main()

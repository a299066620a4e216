"""Time JSON Lines to token files as whole processes, and check that the ids agree.

    python benchmarks/shards.py corpus/*.jsonl --vocab o200k_base

Memory is the peak resident size of a process and its children together.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import processes
from processes import BPE, header, peak, python, row, seconds

# Each script gets the rank file, the output file, its type, the end-of-text id, and the inputs.
TIKTOKEN = """
import json, multiprocessing, os, sys
import numpy as np, tiktoken, tiktoken.load
from tiktoken_ext import openai_public

ranks, output, dtype, eot, *inputs = sys.argv[1:]
openai_public.load_tiktoken_bpe = lambda *_, **__: tiktoken.load.load_tiktoken_bpe(ranks)
enc = tiktoken.get_encoding(os.path.basename(ranks).removesuffix(".tiktoken"))

def encode(line):
    return np.array(enc.encode_ordinary(json.loads(line)["text"]) + [int(eot)], dtype)

cores = len(os.sched_getaffinity(0))
with multiprocessing.get_context("fork").Pool(cores) as pool, open(output, "wb") as stream:
    for path in inputs:
        for ids in pool.imap(encode, open(path, "rb"), chunksize=64):
            stream.write(ids)
"""

# It writes no end-of-text tokens, so it has a little less to do than the others.
GIGATOKEN = """
import sys
import awkward, gigatoken

ranks, output, dtype, eot, *inputs = sys.argv[1:]
tokenizer = gigatoken.Tokenizer.from_tiktoken(ranks)
documents = tokenizer.encode_files(gigatoken.JsonlFileSource(inputs, field="text"))
awkward.to_numpy(awkward.flatten(documents)).astype(dtype, copy=False).tofile(output)
"""


def digests(folder, dtype, eot):
    """Return the hashes of a folder's ids with and without the end-of-text tokens."""
    whole, bare = hashlib.sha256(), hashlib.sha256()
    for path in sorted(folder.glob("*.bin")):
        with path.open("rb") as stream:
            while (ids := np.fromfile(stream, dtype, 2**20)).size:
                whole.update(ids)
                bare.update(ids[ids != eot])
    return whole.digest(), bare.digest()


def contenders(inputs, vocab, folder, dtype, eot):
    ranks = Path(os.environ["BPE_VOCAB_DIR"], f"{vocab}.tiktoken")
    arguments = [ranks, folder / "ids.bin", dtype, str(eot), *inputs]
    return {
        "bpe": [*BPE, "shard", *inputs, "--vocab", vocab, "-o", folder],
        "tiktoken": python(TIKTOKEN, *arguments),
        "gigatoken": python(GIGATOKEN, *arguments),
    }


def warm_up(vocab, folder):
    """Let bpe cache its tables. Return the type and the end-of-text id that it chooses."""
    command = [*BPE, "shard", "-", "--vocab", vocab, "-o", folder, "--json"]
    options = json.loads(subprocess.check_output(command, input=b"warm"))["options"]
    return options["dtype"], options["eot_token"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", help="uncompressed JSON Lines with a text field")
    parser.add_argument("--vocab", default="o200k_base")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scratch", help="where to write; by default the temporary folder")
    args = parser.parse_args()
    processes.need_local_vocabularies()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        dtype, eot = warm_up(args.vocab, folder)

    figures, hashes = {}, {}
    for _ in range(args.runs):
        for name in "bpe", "tiktoken", "gigatoken":
            with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
                command = contenders(args.inputs, args.vocab, Path(folder), dtype, eot)[name]
                figures.setdefault(name, []).append(processes.run(command))
                hashes[name] = digests(Path(folder), dtype, eot)
        if hashes["bpe"] != hashes["tiktoken"]:
            sys.exit("bpe's ids differ from tiktoken's")

    megabytes = sum(map(os.path.getsize, args.inputs)) / 1e6
    print(f"{megabytes:,.0f} MB, {args.vocab}, {len(os.sched_getaffinity(0))} cores")
    header("contender", "seconds", "MB/s", "time over bpe's", "peak MB", "tiktoken's ids")
    for name, runs in figures.items():
        time, ours = seconds(runs), seconds(figures["bpe"])
        cells = f"{time:.2f}", f"{megabytes / time:.0f}", f"{time / ours:.2f}", f"{peak(runs):.0f}"
        row(name, *cells, "yes" if hashes[name][1] == hashes["tiktoken"][1] else "no")


if __name__ == "__main__":
    main()

"""Time loading and encoding with vocabulary files, beside tokenizers and fastokens.

    python benchmarks/formats.py prose.jsonl hf:openai-community/gpt2 llama3/tokenizer.model

Each figure is the median of fresh processes on one core. The peers read only tokenizer.json, so
another format is converted for them first. Their ids must equal ours, or no time is given.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path


def open_bpe(path):
    import bpe

    enc = bpe.load(path)
    enc.encode("warm")
    return lambda texts: enc.encode_batch_to_numpy(texts, num_threads=1), lambda result: result[0]


def open_tokenizers(path):
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(path).compile()
    tokenizer.encode("warm")
    return (
        lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False),
        lambda result: list(chain.from_iterable(item.ids for item in result)),
    )


def open_fastokens(path):
    import fastokens

    tokenizer = fastokens.Tokenizer.from_file(path)
    tokenizer.encode("warm")
    return tokenizer.encode_batch_flat, lambda result: memoryview(result[0]).cast("I")


OPENERS = {"bpe": open_bpe, "tokenizers": open_tokenizers, "fastokens": open_fastokens}


def measure(library, path, documents):
    """Run in a process of its own: print the seconds to load and to encode, and the ids' hash."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    texts = json.loads(Path(documents).read_bytes())
    start = time.perf_counter()
    encode, flatten = OPENERS[library](path)
    load_seconds = time.perf_counter() - start
    import numpy as np  # after the load, which should not pay for it

    start = time.perf_counter()
    result = encode(texts)
    encode_seconds = time.perf_counter() - start
    digest = hashlib.sha256(np.asarray(flatten(result), np.uint32).tobytes()).hexdigest()
    print(json.dumps([load_seconds, encode_seconds, digest]))


def run(library, path, documents, cache):
    command = [sys.executable, __file__, "--measure", library, path, documents]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "BPE_CACHE_DIR": cache})
    return json.loads(done.stdout) if done.returncode == 0 else None


def is_comparable(enc, text):
    """The peers always recognise special tokens, and drop a byte that the vocabulary lacks."""
    try:
        enc.encode(text)
    except ValueError:
        return False
    return True


def compare(source, corpus, runs, folder):
    import bpe

    if source.startswith("hf:"):
        from bpe.hub import finder

        path = finder(source.removeprefix("hf:"))("tokenizer.json")
    else:
        path = source
    enc = bpe.load(path)
    for_peers = path if Path(path).name == "tokenizer.json" else f"{folder}/tokenizer.json"
    if for_peers != path:
        enc.save(for_peers)
    texts = [text for text in bpe.Corpus(corpus) if is_comparable(enc, text)]
    documents = f"{folder}/documents.json"
    Path(documents).write_text(json.dumps(texts))
    megabytes = sum(len(text.encode()) for text in texts) / 1e6

    results = {"bpe, first time": [], "bpe, cached": [], "tokenizers": [], "fastokens": []}
    for number in range(runs):
        for label, rows in results.items():
            library = label.partition(",")[0]
            file = path if library == "bpe" else for_peers
            rows.append(run(library, file, documents, f"{folder}/cache{number}"))
    for label, rows in results.items():
        if None in rows:
            figures = "fails | "
        elif any(row[2] != results["bpe, first time"][0][2] for row in rows):
            figures = "other ids | "
        else:
            load, encode = (statistics.median(row[column] for row in rows) for column in (0, 1))
            figures = f"{load * 1000:.0f} | {megabytes / encode:.0f}"
        print(f"| {source} | {label} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="a file or folder of text")
    parser.add_argument("vocabularies", nargs="+", help="files, or hf:OWNER/NAME")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| vocabulary | library | import and load, ms | encode, MB/s |\n|---|---|---|---|")
    for source in options.vocabularies:
        with tempfile.TemporaryDirectory() as folder:
            compare(source, options.corpus, options.runs, folder)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    else:
        main()

"""The cases in tests/data: inputs on which tokenizers have failed, and published examples.

In an edge case, `ids` are those of `encode_ordinary` unless `allowed_special` is set. A long case
has the SHA-256 of its comma-joined ids instead. The encoding `hf:NAME` is the tokenizer.json of
`published.HUB_MODELS[NAME]`. A case with `steps` describes a scenario that a test acts out.
"""

import json
from pathlib import Path

DATA = Path(__file__).parent / "data"
EDGE = [json.loads(line) for line in (DATA / "edge.jsonl").read_bytes().splitlines()]
EXAMPLES = json.loads((DATA / "examples.json").read_bytes())


def of_kind(*kinds):
    """Return the edge cases of the given kinds."""
    unknown = set(kinds) - {case["kind"] for case in EDGE}
    assert not unknown, f"no cases of kind {unknown}"
    return [case for case in EDGE if case["kind"] in kinds]


def text_of(case):
    """Return a case's input, which JSON cannot always hold as a string."""
    if "codepoints" in case:
        return "".join(map(chr, case["codepoints"]))
    if "repeat" in case:
        unit, count = case["repeat"]
        return unit * count + case.get("suffix", "")
    return case["text"]

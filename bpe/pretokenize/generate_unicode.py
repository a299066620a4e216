"""Write unicode.txt: `python -m bpe.pretokenize.generate_unicode`, with unicodedata2 16.0.0.

The classes are pinned so that ids do not depend on which Python or `regex` is installed.
"""

import itertools
import sys
from collections.abc import Iterator

import regex
import unicodedata2

from bpe.pretokenize.charsets import TABLE_PATH

VERSION = "16.0.0"
TURKISH_I = "\u0130\u0131"  # `regex` folds these to i; Unicode's simple case folding does not


def table_lines() -> Iterator[str]:
    """Yield a line per general category, and one of the groups that match when case is ignored."""
    if unicodedata2.unidata_version != VERSION:
        raise RuntimeError(f"unicodedata2 must be version {VERSION}")
    yield f"# Unicode {VERSION} data (c) Unicode, Inc. Written by generate_unicode.py."
    characters = list(map(chr, range(sys.maxunicode + 1)))
    runs: dict[str, list[str]] = {}
    for category, group in itertools.groupby(characters, unicodedata2.category):
        run = list(group)
        runs.setdefault(category, []).append(f"{ord(run[0]):x}-{ord(run[-1]) + 1:x}")
    for category in sorted(runs):
        yield " ".join([category, *runs[category]])

    cased = "".join(
        char
        for char in regex.findall(r"\p{Cased}", "".join(characters))
        if unicodedata2.category(char) != "Cn" and char not in TURKISH_I
    )
    groups = sorted({tuple(regex.findall(f"(?i){char}", cased)) for char in cased})
    folds = ("-".join(f"{ord(char):x}" for char in group) for group in groups if len(group) > 1)
    yield " ".join(["fold", *folds])


if __name__ == "__main__":
    TABLE_PATH.write_text("\n".join(table_lines()) + "\n")

"""NFC as Unicode 9 defines it, on any Python. That is the NFC of tokenizers before 1.0.

Unicode never changes how the characters that it has normalise. So Python's own NFC is exact on
the runs between newer characters, which an older version leaves alone.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from itertools import groupby

from bpe.pretokenize import charsets

# Every character from Unicode 10 to 16 that takes part in NFC is in one of these ranges.
_NEWER = """
    7FD 897-89F 8CA-8D3 9FE C3C D3B-D3C EBA 1715 1ABF-1ACE 1DF6-1DFA A82C 105C0-105FF 10D00-10D8F
    10E80-10F8F 11070 1133B 11380-113FF 1145E 11800-1184F 11900-11AAF 11D00-11DAF 11F00-11F5F
    16100-1613F 16D40-16D7F 16FF0-16FF1 1E08F 1E100-1E5FF
"""
_HANGUL_VOWELS_AND_FINALS = (0x1160, 0x1200)
_LONG_RUN = 64


def normalize(text: str) -> str:
    if unicodedata.is_normalized("NFC", text):
        return text
    return _older_characters().sub(_normalize_run, text)


def is_inert(text: str) -> bool:
    """Return whether NFC leaves each character as it is, and joins none to the one before."""
    joiners = _joiners()
    return normalize(text) == text and not any(charsets.contains(joiners, ord(c)) for c in text)


def _normalize_run(run: re.Match[str]) -> str:
    # Python puts marks in order in quadratic time, so long runs of them are sorted first.
    return unicodedata.normalize("NFC", _many_marks().sub(_in_order, run[0]))


def _in_order(marks: re.Match[str]) -> str:
    decomposed = "".join(unicodedata.normalize("NFD", char) for char in marks[0])
    runs = groupby(decomposed, lambda char: unicodedata.combining(char) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


@cache
def _older_characters() -> re.Pattern[str]:
    bounds = ([int(bound, 16) for bound in item.split("-")] for item in _NEWER.split())
    newer = charsets.union(*((item[0], item[-1] + 1) for item in bounds))
    older = charsets.complement(charsets.union(newer, charsets.unicode_property("Cn")))
    return re.compile(f"{_class(older)}+")


@cache
def _joiners() -> charsets.CharSet:
    return charsets.union(charsets.unicode_property("M"), _HANGUL_VOWELS_AND_FINALS)


@cache
def _many_marks() -> re.Pattern[str]:
    # `re` tries ranges above U+FFFF one by one, so one range stands for all the marks there.
    marks = charsets.union(charsets.unicode_property("M"), (0x10000, charsets.LIMIT))
    return re.compile(f"{_class(marks)}{{{_LONG_RUN},}}")


def _class(chars: charsets.CharSet) -> str:
    runs = (
        f"{re.escape(chr(low))}-{re.escape(chr(end - 1))}" for low, end in charsets.ranges(chars)
    )
    return f"[{''.join(runs)}]"

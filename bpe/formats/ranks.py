"""Rank files, as tiktoken and Llama use: on each line, a token in base64 and its id."""

from __future__ import annotations

import hashlib
import re
from binascii import a2b_base64, b2a_base64
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from operator import itemgetter

from bpe.compiler import applied_merges
from bpe.pretokenize.patterns import NAMED
from bpe.published import SHA256, special_tokens_of
from bpe.vocabulary import MAX_TOKENS, Vocabulary

_EMPTY_TOKEN = b"="  # as in Whisper's rank file
_BAD_LINE = r"^(?![ \t]*(?:(?:[A-Za-z0-9+/]+={0,2}|=)[ \t]+[0-9]{1,10}[ \t]*)?$).*"


def read(text: str, pattern: str | None, special_tokens: Mapping[str, int] | None) -> Vocabulary:
    """Return a rank file's vocabulary. A published file needs neither option."""
    tokens = parse(text)
    if name := _published_name(text):
        pattern = pattern or NAMED[name]
        special_tokens = special_tokens_of(name) if special_tokens is None else special_tokens
    # A damaged file is reported as such before the user is asked for a pattern.
    vocabulary = Vocabulary(tokens, (pattern or "",), special_tokens=special_tokens or {})
    if pattern is None:
        raise ValueError(
            "a rank file does not say how to split text, and this is not a published one: "
            "give its pattern (--pattern), as a regex or one of gpt2, cl100k, o200k, llama3, llama4"
        )
    return vocabulary


def parse(text: str) -> dict[bytes, int]:
    """Return the tokens of a rank file, which may be damaged."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > 2 * MAX_TOKENS:
        raise ValueError(f"it has more lines than the limit of {MAX_TOKENS:,} tokens allows")
    if bad := re.search(_BAD_LINE, text, re.MULTILINE):
        line = text.count("\n", 0, bad.start()) + 1
        raise ValueError(f"line {line} is not a base64 token and its rank: {bad[0][:40]!r}")
    fields = text.split()
    for spelling in fields[::2]:
        if len(spelling) % 4 and spelling != "=":
            raise ValueError(f"the token {spelling[:40]!r} is not whole base64")
    tokens = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    if 2 * len(tokens) < len(fields):
        [(token, _)] = Counter(map(a2b_base64, fields[::2])).most_common(1)
        raise ValueError(f"duplicate token: {token[:40]!r} is on more than one line")
    return tokens


def parse_published(data: bytes) -> dict[bytes, int]:
    """Return the tokens of a file whose hash shows it to be well formed and in order."""
    spellings = map(itemgetter(0), map(bytes.split, BytesIO(data)))
    count = data.count(b"\n")
    ids = range(count) if data.endswith(b" %d\n" % (count - 1)) else map(int, data.split()[1::2])
    return dict(zip(map(a2b_base64, spellings), ids, strict=True))


def dump(vocabulary: Vocabulary) -> bytes:
    """Return a rank file, which gives the same ids with the same pattern and special tokens."""
    if loss := _loss(vocabulary):
        raise ValueError(f"a rank file would change the ids, as {loss}; save it as .json")
    return lines(vocabulary.tokens)


def lines(tokens: Mapping[bytes, int]) -> bytes:
    return b"".join(
        b"%s %d\n" % (b2a_base64(token, newline=False) or _EMPTY_TOKEN, tokens[token])
        for token in sorted(tokens, key=tokens.__getitem__)
    )


def _published_name(text: str) -> str | None:
    """Recognise a published file, whatever an editor has done to its white space."""
    fields = iter(text.split())
    clean = "\n".join(map(" ".join, zip(fields, fields, strict=True))) + "\n"
    digest = hashlib.sha256(clean.encode()).hexdigest()
    return next((name for name, known in SHA256.items() if known == digest), None)


def _loss(vocabulary: Vocabulary) -> str | None:
    """Return what a rank file cannot say about this vocabulary, if anything."""
    if vocabulary.nfc:
        return "it cannot ask for NFC"
    if vocabulary.prefix_space:
        return "it cannot ask for a prefix space"
    if len(vocabulary.patterns) > 1:
        return "it goes with one pattern, not a sequence"
    if vocabulary.added_tokens:
        return "it cannot hold added tokens"
    if any(set(flags) - {"normalized"} for flags in vocabulary.flags.values()):
        return "it cannot say that a special token strips spaces or stands alone"
    if vocabulary.merges is None and vocabulary.whole_pieces:
        return None
    merges = applied_merges(vocabulary)
    if merges != applied_merges(replace(vocabulary, merges=None)):
        return "merging in the order of the ids differs from the merge list"
    if not vocabulary.whole_pieces and len(merges) < sum(len(t) > 1 for t in vocabulary.tokens):
        return "it would put to use tokens that no merge reaches"
    return None

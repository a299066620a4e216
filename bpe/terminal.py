"""Text and tokens, spelled so that a terminal shows them instead of obeying them."""

from __future__ import annotations

import re

# Controls, line and paragraph separators, marks that reorder text, and surrogates. Joiners are
# not among them, since emoji and many scripts need theirs.
_ACTIVE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` on one line, with controls and bidirectional overrides as escapes."""
    return _ACTIVE.sub(lambda match: escape(match[0]), text)


def quote(token: bytes) -> str:
    r"""Return a token in quotes. A byte that is not part of a whole character is like `\xe4`."""
    text = token.decode("utf-8", "surrogateescape")
    mark = '"' if "'" in text and '"' not in text else "'"
    text = text.replace("\\", "\\\\").replace(mark, "\\" + mark)
    return mark + "".join(char if char.isprintable() else escape(char) for char in text) + mark


def escape(char: str) -> str:
    r"""Return a character's escape. `\x` always stands for one byte, so U+0085 is `\u0085`."""
    if "\udc80" <= char <= "\udcff":  # how surrogateescape holds a stray byte
        return f"\\x{ord(char) - 0xDC00:02x}"
    if "\x80" <= char <= "\xff":
        return f"\\u{ord(char):04x}"
    return ascii(char)[1:-1]

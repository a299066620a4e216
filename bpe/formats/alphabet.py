"""GPT-2's way to write bytes as printable characters, which the JSON formats inherit."""

import codecs

_VISIBLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_STAND_INS = iter(range(0x100, 0x200))
_LETTERS = "".join(chr(byte if byte in _VISIBLE else next(_STAND_INS)) for byte in range(256))
_BYTES = codecs.charmap_build(_LETTERS)


def spell(token: bytes) -> str:
    return codecs.charmap_decode(token, "strict", _LETTERS)[0]


def unspell(spelling: str) -> bytes:
    try:
        return codecs.charmap_encode(spelling, "strict", _BYTES)[0]
    except UnicodeEncodeError:
        raise ValueError(f"the token {spelling[:40]!r} is not in byte-level spelling") from None

"""The pre-split patterns that have names."""

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"

GPT2 = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    rf"'(?i:[sdmt]|ll|ve|re)|{_LEAD}?+\p{{L}}++|"
    r"\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = (
    rf"{_LEAD}?{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}?{_UPPER}+{_LOWER}*{_CONTRACTION}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
LLAMA3 = rf"{_CONTRACTION}|{_LEAD}?\p{{L}}+|" r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES

NAMED = {
    "gpt2": GPT2,
    "cl100k": CL100K,
    "o200k": O200K,
    "llama3": LLAMA3,
    "llama4": O200K,
    "r50k_base": GPT2,
    "p50k_base": GPT2,
    "p50k_edit": GPT2,
    "cl100k_base": CL100K,
    "o200k_base": O200K,
    "o200k_harmony": O200K,
}


def resolve_pattern(pattern: str) -> str:
    """Return the regex that `pattern` names, or `pattern` itself if it is a regex."""
    if not isinstance(pattern, str):
        raise TypeError(f"pattern must be a name or a regex as str, not {type(pattern).__name__}")
    if pattern in NAMED:
        return NAMED[pattern]
    if all(char.isalnum() or char in "_-" for char in pattern):
        raise ValueError(f"unknown pattern {pattern!r}: give a regex or one of {', '.join(NAMED)}")
    return pattern

"""Split with the `regex` module: for patterns that no automaton can run, and as its oracle."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from bpe.pretokenize import charsets, syntax

_FLAT_RANGES = 8
_NESTED_SETS = "(?V1)(?-f)"  # without the full case folding that comes with them


def split(patterns: Sequence[str], text: str) -> list[str]:
    """Cut `text` with each pattern in turn. A run that a pattern does not match is one piece."""
    pieces = [text] if text else []
    for compiled in map(compile_pattern, patterns):
        pieces = [part for piece in pieces for part in _split_once(compiled, piece)]
    return pieces


@lru_cache(maxsize=32)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile with every class spelled out, since `regex` has its own version of Unicode."""
    try:
        return regex.compile(_NESTED_SETS + _spell(syntax.parse(pattern)))
    except regex.error as error:
        raise ValueError(
            f"bad pattern {pattern!r}: {str(error).partition(' at position')[0]}"
        ) from None


def _split_once(compiled: regex.Pattern[str], text: str) -> Iterator[str]:
    done = 0
    for match in compiled.finditer(text):
        if match.start() > done:
            yield text[done : match.start()]
        yield match[0]
        done = match.end()
    if done < len(text):
        yield text[done:]


def _spell(node: syntax.Node) -> str:
    match node:
        case syntax.Chars(chars):
            return _spell_class(chars)
        case syntax.Peek(chars, True):
            return f"(?!{_spell_class(charsets.complement(chars))})"
        case syntax.Peek(chars):
            return f"(?={_spell_class(chars)})"
        case syntax.Series(items):
            return "".join(map(_spell, items))
        case syntax.Choice(items):
            return f"(?:{'|'.join(map(_spell, items))})"
        case syntax.Repeat(item, least, most, mode):
            return f"(?:{_spell(item)}){{{least},{'' if most is None else most}}}{mode}"
        case syntax.Group(opening, item):
            return f"{opening}{_spell(item)})"
        case syntax.Verbatim(source):
            return source


def _spell_class(chars: charsets.CharSet) -> str:
    """`regex` tries a class's ranges one by one, so a long class is nested as a search tree."""
    if len(chars) <= 2 * _FLAT_RANGES:
        runs = "".join(rf"\U{low:08x}-\U{stop - 1:08x}" for low, stop in charsets.ranges(chars))
        return f"[{runs}]" if runs else "(?!)"
    cut = len(chars) // 6 * 2  # off centre, since most text is in the first ranges
    branches = (
        f"[{_spell_class((part[0], part[-1]))}&&{_spell_class(part)}]"
        for part in (chars[:cut], chars[cut:])
    )
    return f"[{''.join(branches)}]"

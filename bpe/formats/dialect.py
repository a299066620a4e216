r"""Translate regexes between tiktoken's dialect, which is ours, and tokenizer.json's Oniguruma.

The same text can mean two things. There, `^` and `$` hold at each line, `X{1,3}+` repeats a repeat
where ours is possessive, and `\w` is another set.
"""

from __future__ import annotations

import contextlib
import re

from bpe.pretokenize import charsets, syntax
from bpe.pretokenize.patterns import CL100K, GPT2

_GPT2_AS_RELEASED = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_OUTWARD = {ours: ours.replace("$", r"\z").replace("{1,3}+", "{1,3}") for ours in (GPT2, CL100K)}
_INWARD = {theirs: ours for ours, theirs in _OUTWARD.items()} | {_GPT2_AS_RELEASED: GPT2}

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_IN_CLASS = re.compile(rf"{_ESCAPE}|\[:\^?[a-z]+:\]|\[\^?\]?|--|~~|.", re.DOTALL)
_OUTSIDE = re.compile(
    rf"{_ESCAPE}|\[\^?\]?|\(\?(?:<?[=!]|[:>]|[a-z-]*.)|\{{(?:\d+,?\d*|,\d+)\}}[+?]?|.", re.DOTALL
)
# Anything that these do not list is read differently by two versions of tokenizers, or by us.
_SHARED_ESCAPE = re.compile(r"\\(?:[sSdDrntfvae]|[pP]\{\w+\}|x[0-7].|x\{\w+\}|u\w{4}|[^\w<>])")
_SHARED_GROUPS = ("(", "(?:", "(?i:", "(?>", *syntax.LOOKAROUNDS)
# Ignoring case, only some versions match "ss" with "ß", or \p{Lu} with "a".
_CASE_TRAP = re.compile(r"(?i:s[st]|f[fil])|\\[pPuxSD]|[^\x00-\x7f]")

_WORD_IN_CLASS = r"\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}" "Ⓐ-ⓩ🄰-🅉🅐-🅩🅰-🆉"
_WORD = f"[{_WORD_IN_CLASS}²³¹¼½¾]"
_REWRITES = {
    "^": r"(?:^|(?<=\n)(?!$))",
    "$": r"(?![^\n])",
    r"\A": "^",
    r"\z": "$",
    r"\w": _WORD,
    r"\W": f"[^{_WORD[1:]}",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_SURROGATES = (0xD800, 0xE000)
_CATEGORIES = "L M N P S Z Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Po Ps Pe Sm So Cf Cn"


def to_oniguruma(pattern: str) -> str:
    """Return a regex that splits in tokenizers as `pattern` does here."""
    if pattern in _OUTWARD:
        return _OUTWARD[pattern]
    tree = syntax.parse(pattern)
    with contextlib.suppress(ValueError):
        if syntax.parse(from_oniguruma(pattern)) == tree and not _repeats_empty(tree):
            return pattern
    spelled = _write(tree)
    syntax.parse(from_oniguruma(spelled))  # what is saved must be within the limits for loading
    return spelled


def from_oniguruma(pattern: str) -> str:
    """Return a regex that splits here as `pattern` does in tokenizers."""
    if pattern in _INWARD or len(pattern) > syntax.MAX_LENGTH:
        return _INWARD.get(pattern, pattern)  # the parser refuses one that is too long
    groups: list[list[str]] = [[]]  # the atoms so far of each open group, after its opening
    at = 0
    while found := _OUTSIDE.match(pattern, at):
        token, at = found[0], found.end()
        atoms = groups[-1]
        if token in _SHARED_GROUPS:
            groups.append([token])
        elif token == ")" and len(groups) > 1:
            groups.pop()
            groups[-1].append(_group(atoms, repeated=pattern.startswith((*"*+?{",), at)))
        elif token[0] == "[":
            text, at = _class(pattern, found)
            atoms.append(text)
        elif token[0] == "{" and token != "{" and atoms:
            atoms[-1] = _counted(atoms[-1], token)
        elif token[0] == "(" and (token, found.start()) != ("(?i)", 0):
            raise _refusal(token)
        else:
            atoms.append(_REWRITES.get(token) or _character(token))
    ours = "".join(atom for atoms in groups for atom in atoms)
    return _without_case_traps(ours) if ours.startswith("(?i)") else ours


def canonical(pattern: str) -> str:
    """Return our spelling of a pattern that is already in our dialect."""
    return GPT2 if pattern == _GPT2_AS_RELEASED else pattern


def literal(text: str) -> str:
    """Return a regex for exactly `text`, in either dialect."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _group(atoms: list[str], repeated: bool) -> str:
    # The automaton takes a possessive repeat, but not the atomic group that means the same.
    one_repeat = len(atoms) == 2 and re.search(r"\{\d*,\d*\}$", atoms[1])
    if atoms[0] == "(?>" and one_repeat and not repeated:
        return f"{atoms[1]}+"
    text = f"{''.join(atoms)})"
    return _without_case_traps(text) if atoms[0] == "(?i:" else text


def _class(pattern: str, opening: re.Match[str]) -> tuple[str, int]:
    parts, at, depth = [opening[0]], opening.end(), 1
    while depth and (found := _IN_CLASS.match(pattern, at)):
        token, at = found[0], found.end()
        if token in ("--", "~~") or token.startswith("[:"):
            raise _refusal(token)
        depth += token.startswith("[") - (token == "]")
        parts.append(_WORD_IN_CLASS if token == r"\w" else _character(token))
    return "".join(parts), at


def _counted(atom: str, count: str) -> str:
    if count.endswith("?") and "," not in count:
        raise _refusal(count)
    return f"(?:{atom}{count[:-1]})+" if count.endswith("+") else atom + count


def _character(token: str) -> str:
    if token[0] == "\\" and not _SHARED_ESCAPE.fullmatch(token):
        raise _refusal(token)
    return token


def _without_case_traps(text: str) -> str:
    if trap := _CASE_TRAP.search(text):
        raise _refusal(f"{trap[0]} under (?i)")
    return text


def _refusal(what: str) -> ValueError:
    return ValueError(f"{what} in a pattern has no exact match between our regexes and tokenizers'")


def _repeats_empty(node: syntax.Node) -> bool:
    match node:
        case syntax.Series(items) | syntax.Choice(items):
            return any(map(_repeats_empty, items))
        case syntax.Repeat(item):
            return syntax.can_be_empty(item) or _repeats_empty(item)
        case syntax.Group(_, item):
            return _repeats_empty(item)
    return False


def _write(node: syntax.Node) -> str:
    """Spell a tree with only the syntax that every version of tokenizers reads alike."""
    match node:
        case syntax.Chars(chars):
            return _write_class(chars)
        case syntax.Peek(charsets.NOTHING, True):
            return r"\z"
        case syntax.Peek(chars, at_end):
            others = charsets.complement(chars)
            return f"(?!{_write_class(others)})" if at_end else f"(?={_write_class(chars)})"
        case syntax.Series(items):
            return "".join(
                f"(?:{_write(item)})" if isinstance(item, syntax.Choice) else _write(item)
                for item in items
            )
        case syntax.Choice(items):
            return "|".join(map(_write, items))
        case syntax.Repeat(item, least, most, mode):
            # Oniguruma repeats an anchor or a look-around only inside a capturing group.
            opening = "(" if syntax.can_be_empty(item) else "(?:"
            atom = _write(item) if isinstance(item, syntax.Chars) else f"{opening}{_write(item)})"
            repeat = f"{atom}{{{least},{'' if most is None else most}}}"
            return f"(?>{repeat})" if mode == "+" else repeat + mode
        case syntax.Group(opening, item):
            return f"{opening if opening in _SHARED_GROUPS else '('}{_write(item)})"
        case syntax.Verbatim(source):
            if r"\g" in source:
                raise _refusal("a back-reference")
            return source


def _write_class(chars: charsets.CharSet) -> str:
    # No text holds a surrogate, and tokenizers refuses a pattern that names one.
    inside, outside = (
        charsets.difference(side, _SURROGATES) for side in (chars, charsets.complement(chars))
    )
    if not (inside and outside):
        return r"[\s\S]" if inside else r"[^\s\S]"
    return min(f"[{_members(inside)}]", f"[^{_members(outside)}]", key=len)


def _members(chars: charsets.CharSet) -> str:
    """Spell a set as the whole categories in it, then the ranges that are left."""
    text, rest = "", chars
    for name in _CATEGORIES.split():
        category = charsets.unicode_property(name)
        if not charsets.difference(category, rest):
            text, rest = rf"{text}\p{{{name}}}", charsets.difference(rest, category)
    for start, stop in charsets.ranges(rest):
        text += _code_point(start) + (f"-{_code_point(stop - 1)}" if stop - start > 1 else "")
    return text


def _code_point(value: int) -> str:
    return chr(value) if value > 0xA0 or chr(value).isalnum() else rf"\x{{{value:x}}}"

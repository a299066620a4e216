"""What happens to a text before the pre-split: special and added tokens, NFC, a prefix space."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Literal

from bpe import nfc
from bpe._finder import Finder
from bpe.compiler import Tables
from bpe.pretokenize import charsets

Names = Literal["all"] | Collection[str]

_finder = lru_cache(maxsize=128)(Finder)


class _Search:
    """Some special and added tokens, by how they are spelled in the text that is searched."""

    def __init__(self, names: dict[str, str]) -> None:
        self.names, self.finder = names, Finder(names)


class Segmenter:
    """Cuts a text into segments, which are split and merged on their own, and ids between them."""

    def __init__(self, tables: Tables) -> None:
        self._special = frozenset(tables["special_tokens"])
        self._ids: dict[str, int] = {**tables["added_tokens"], **tables["special_tokens"]}
        self._flags: dict[str, tuple[str, ...]] = tables["flags"]
        self._nfc: bool = tables["nfc"]
        self._prefix_space: bool = tables["prefix_space"]
        self._strips = any({"lstrip", "rstrip"} & {*flags} for flags in self._flags.values())
        self._cached_plan = lru_cache(maxsize=32)(self._plan)
        self._any_name = Finder({*self._ids, *map(self._normal, self._ids)})
        self._longest_name = max(map(len, self._ids), default=0)

    def segments(self, text: str, allowed: Names, disallowed: Names) -> list[str | int]:
        """Return the segments and ids of a text that holds no surrogates."""
        allowed = self._special if allowed == "all" else _as_set(allowed, "allowed_special")
        early, late, not_allowed = self._cached_plan(allowed)
        if disallowed:
            refused = not_allowed if disallowed == "all" else disallowed
            _refuse(text, _as_set(refused, "disallowed_special"))

        parts = self._cut_out([text] if text else [], early)
        if self._nfc:
            parts = [nfc.normalize(part) if isinstance(part, str) else part for part in parts]
        parts = self._cut_out(parts, late)
        if self._prefix_space:
            return [" " + p if isinstance(p, str) and p[0] != " " else p for p in parts]
        return parts

    def last_cut(self, text: str, last_split: Callable[[str, int], int]) -> int:
        """Return the last index at which a cut changes no id whatever surrounds `text`, or 0.

        `last_split(text, end)` gives the last such place before `end` for the pre-split alone.
        """
        margin = self._longest_name * (4 if self._nfc else 1) + 1
        cut = len(text) - margin + 1
        while cut > margin and (cut := last_split(text, cut)) >= margin:
            around = text[cut - margin : cut + margin]
            if not (
                (self._prefix_space and text[cut] != " ")
                or (self._nfc and not nfc.is_inert(text[cut - 1 : cut + 2]))
                or (self._nfc and cut + 2 > len(text))
                or (self._strips and _is_space(text[cut - 1]))
                or self._any_name.find_all(around)
                or (self._nfc and self._any_name.find_all(nfc.normalize(around)))
            ):
                return cut
        return 0

    def _plan(self, allowed: frozenset[str]) -> tuple[_Search, _Search, frozenset[str]]:
        """Return what to look for before and after normalising, and the other special tokens."""
        names = [name for name in self._ids if name in allowed or name not in self._special]
        late = {name for name in names if "normalized" in self._flags.get(name, ())}
        return (
            _Search({name: name for name in names if name not in late}),
            _Search({self._normal(name): name for name in names if name in late}),
            self._special - allowed,
        )

    def _normal(self, text: str) -> str:
        return nfc.normalize(text) if self._nfc else text

    def _cut_out(self, parts: list[str | int], search: _Search) -> list[str | int]:
        if not search.names:
            return parts
        result: list[str | int] = []
        for part in parts:
            result += self._around_names(part, search) if isinstance(part, str) else [part]
        return [part for part in result if part != ""]

    def _around_names(self, text: str, search: _Search) -> Iterator[str | int]:
        done = 0
        for start, spelling in search.finder.find_all(text):
            name, end = search.names[spelling], start + len(spelling)
            flags = self._flags.get(name, ())
            neighbours = text[start - 1 : start] + text[end : end + 1] if flags else ""
            if "single_word" in flags and any(map(_is_word, neighbours)):
                continue
            if "lstrip" in flags:
                if end <= done:  # it is white space that the token before has stripped
                    continue
                while start > done and _is_space(text[start - 1]):
                    start -= 1
            if "rstrip" in flags:
                end = max(end, done)
                while end < len(text) and _is_space(text[end]):
                    end += 1
            yield text[done:start]
            yield self._ids[name]
            done = end
        yield text[done:]


def _is_space(char: str) -> bool:
    return charsets.contains(charsets.shorthand("s"), ord(char))


def _is_word(char: str) -> bool:
    return charsets.contains(charsets.shorthand("w"), ord(char))


def _as_set(names: Collection[str], option: str) -> frozenset[str]:
    if isinstance(names, str) or not isinstance(names, Collection):
        raise TypeError(f'{option} must be "all" or a set of special tokens, not {names!r}')
    return frozenset(names)


def _refuse(text: str, names: frozenset[str]) -> None:
    matches = [(0, "")] if "" in names else _finder(names).find_all(text)
    if matches:
        name = matches[0][1]
        raise ValueError(
            f"Encountered text corresponding to disallowed special token {name!r}. "
            f"To encode it as that token, pass allowed_special={{{name!r}}}; "
            "to encode it as ordinary text, pass disallowed_special=()."
        )

"""What happens to a text before the pre-split: special and added tokens, NFC, a prefix space."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Literal

from bpe._finder import Finder
from bpe.compiler import Tables
from bpe.pretokenize import charsets

Names = Literal["all"] | Collection[str]

_finder = lru_cache(maxsize=128)(Finder)


class Segmenter:
    """Cuts a text into segments, which are split and merged on their own, and ids between them."""

    def __init__(self, tables: Tables) -> None:
        self._special = frozenset(tables["special_tokens"])
        self._added = frozenset(tables["added_tokens"])
        self._ids: dict[str, int] = {**tables["added_tokens"], **tables["special_tokens"]}
        self._flags: dict[str, tuple[str, ...]] = tables["flags"]
        self._nfc: bool = tables["nfc"]
        self._prefix_space: bool = tables["prefix_space"]
        self._late = frozenset(name for name, flags in self._flags.items() if "normalized" in flags)
        self._any_name = Finder(self._ids)
        self._longest_name = max(map(len, self._ids), default=0)

    def segments(self, text: str, allowed: Names, disallowed: Names) -> list[str | int]:
        """Return the segments and ids of a text that holds no surrogates."""
        allowed = self._special if allowed == "all" else _as_set(allowed, "allowed_special")
        if disallowed == "all":
            disallowed = self._special - allowed if allowed else self._special
        if disallowed:
            _refuse(text, _as_set(disallowed, "disallowed_special"))

        names = self._added | (self._special & allowed) if allowed else self._added
        parts = self._cut_out([text], names - self._late if self._late else names)
        if self._nfc:
            parts = [normalize(part) if isinstance(part, str) else part for part in parts]
        if self._late:
            parts = self._cut_out(parts, names & self._late)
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
                or (self._nfc and not text[cut - 1 : cut + 2].isascii())
                or (self._nfc and cut + 2 > len(text))
                or (self._flags and _is_space(text[cut - 1]))
                or self._any_name.find_all(around)
                or (self._nfc and self._any_name.find_all(normalize(around)))
            ):
                return cut
        return 0

    def _cut_out(self, parts: list[str | int], names: frozenset[str]) -> list[str | int]:
        result: list[str | int] = []
        for part in parts:
            result += self._around_names(part, names) if isinstance(part, str) else [part]
        return [part for part in result if part != ""]

    def _around_names(self, text: str, names: frozenset[str]) -> Iterator[str | int]:
        done = 0
        for start, name in _finder(names).find_all(text):
            end = start + len(name)
            flags = self._flags.get(name, ())
            if "single_word" in flags and any(map(_is_word, text[start - 1 : start] + text[end : end + 1])):
                continue
            while "lstrip" in flags and start > done and _is_space(text[start - 1]):
                start -= 1
            while "rstrip" in flags and end < len(text) and _is_space(text[end]):
                end += 1
            yield text[done:start]
            yield self._ids[name]
            done = end
        yield text[done:]


def normalize(text: str) -> str:
    return unicodedata.normalize("NFC", text)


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

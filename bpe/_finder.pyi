from collections.abc import Iterable
from typing import final

@final
class Finder:
    def __new__(cls, names: Iterable[str]) -> Finder: ...
    def find_all(self, string: str) -> list[tuple[int, str]]: ...

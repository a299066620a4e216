from typing import final

@final
class Splitter:
    def __new__(
        cls,
        class_count: int,
        run_starts: bytes,
        run_classes: bytes,
        stages: tuple[tuple[bytes, bytes], ...],
        safe_cuts: bytes,
    ) -> Splitter: ...
    def split(self, string: str) -> list[str]: ...
    def last_cut(self, string: str, end: int) -> int: ...

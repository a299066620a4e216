from collections.abc import Callable, Iterable
from typing import Any, final

from bpe._buffer import Ids

@final
class Share:
    def encode(self, worker: Any) -> None: ...
    def deliver(self, result: Ids) -> None: ...

def thread_limit(num_threads: int | None) -> int: ...
def run_together(
    job: Callable[[Share, Any], object], shares: Iterable[Share], workers: list[Any]
) -> None: ...

from typing import final

@final
class Share:
    def encode(self) -> None: ...

def thread_limit(num_threads: int | None) -> int: ...

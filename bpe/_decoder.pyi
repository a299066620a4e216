from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from bpe._buffer import Ids

_Tokens: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer[Any]] | Ids

@disjoint_base
class Decoder:
    def decode(self, tokens: _Tokens, errors: str = "replace") -> str: ...
    def decode_bytes(self, tokens: _Tokens) -> bytes: ...
    def decode_single_token_bytes(self, token: SupportsIndex) -> bytes: ...

"""Choose the vector tier once, at import: the processor's best, or the one that BPE_SIMD names."""

import os

BEST = VECTOR_TIER.decode()
TIER = os.environ.get("BPE_SIMD") or BEST
if TIER not in (BEST, "portable"):
    raise ValueError(f"BPE_SIMD is {TIER!r}, but this processor offers {BEST} and portable")
use_vectors = TIER != "portable"

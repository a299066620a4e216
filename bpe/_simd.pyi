BEST: str
TIER: str

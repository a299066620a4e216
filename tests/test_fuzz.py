"""A few cases of each fuzz harness, so that they keep working."""

import random

import fuzz
import pytest


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("target", "cases"), [("encoder", 40), ("pattern", 1000), ("reader", 200), ("tables", 40)]
)
def test_harness(target, cases, tmp_path):
    for seed in range(cases):
        fuzz.TARGETS[target](random.Random(seed), tmp_path)

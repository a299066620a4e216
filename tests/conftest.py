"""Give every test the published vocabularies, an empty cache and no way to their publisher."""

import os
import signal
import tempfile

import published
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_sessionstart(session):
    # A background job ignores Ctrl-C, and so would the processes that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config = session.config
    scratch = tempfile.TemporaryDirectory(prefix="bpe-tests-")
    config.add_cleanup(scratch.cleanup)
    kept = config.cache.mkdir("published") if hasattr(config, "cache") else scratch.name
    os.environ.update(
        published.build(kept), BPE_OFFLINE="1", BPE_CACHE_DIR=os.path.join(scratch.name, "cache")
    )


@pytest.fixture
def many_cores(monkeypatch):
    """Let work be divided among more threads than this machine has cores."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)

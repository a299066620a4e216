"""The texts and vocabularies of the pytest-benchmark suite."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

import bpe

sys.path.append(str(Path(__file__).parent.parent / "tests"))


def pytest_addoption(parser):
    parser.addoption("--corpus", help="text to use instead of Python's standard library")


@pytest.fixture(scope="session", autouse=True)
def local_vocabularies(request, tmp_path_factory):
    import published

    folders = published.build(request.config.cache.mkdir("published"))
    os.environ.update(folders, BPE_OFFLINE="1", BPE_CACHE_DIR=str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def enc():
    return bpe.get_encoding("o200k_base")


@pytest.fixture(scope="session", params=["small", "large"])
def text(request):
    """One sentence, or two million characters."""
    if request.param == "small":
        return "The cat sat on the mat, and the dog sat on the cat.\n"
    path = request.config.getoption("--corpus")
    paths = [path] if path else sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "\n".join(bpe.Corpus(*paths))[:2_000_000]


@pytest.fixture
def file(text, tmp_path, monkeypatch):
    """The text, saved in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_bytes(text.encode())
    return "text.txt"

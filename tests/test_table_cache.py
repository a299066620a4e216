"""The per-user files of compiled tables."""

import pytest

import bpe
from bpe import table_cache
from bpe.vocabulary import Vocabulary

LARGE = Vocabulary({b"a": 0, b"b": 1, b"ab": 20_000}, (".+",), special_tokens={"<s>": 2})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BPE_CACHE_DIR", str(tmp_path))
    return tmp_path / "tables"


def test_cached_tables_need_no_vocabulary():
    built = bpe.Encoding._cached("t", "key", lambda: LARGE)
    opened = bpe.Encoding._cached("t", "key", pytest.fail)
    assert opened.encode("abb<s>", allowed_special="all") == [20_000, 1, 2]
    assert (opened._vocabulary, opened._fingerprint) == (LARGE, built._fingerprint)


def test_small_vocabularies_are_not_kept(folder):
    bpe.Encoding._cached("t", "key", lambda: Vocabulary({b"a": 0}, (".",)))
    assert not folder.exists()


def test_another_table_version_is_not_read(monkeypatch):
    bpe.Encoding._cached("t", "key", lambda: LARGE)
    monkeypatch.setattr(table_cache, "TABLE_VERSION", -1)
    assert table_cache.read("key") is None


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.write_text("a file in the folder's place")
    assert bpe.Encoding._cached("t", "key", lambda: LARGE).encode("ab") == [20_000]


def test_the_total_size_is_bounded(folder, monkeypatch):
    bpe.Encoding._cached("t", "first", lambda: LARGE)
    [first] = folder.iterdir()
    monkeypatch.setattr(table_cache, "MAX_TOTAL_BYTES", 2.5 * first.stat().st_size)
    (folder / "notes.txt").write_text("the user's")
    for key in "abcd":
        bpe.Encoding._cached("t", key, lambda: LARGE)
    assert sorted(path.suffix for path in folder.iterdir()) == [".tables", ".tables", ".txt"]
    assert table_cache.read("d")

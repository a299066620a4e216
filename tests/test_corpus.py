import io
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from xopen import xopen

from bpe import Corpus
from bpe.corpus import jsonl, source, units

DOCUMENTS = ["naïve café", "", "two\r\nlines\u2028\x85", "世界 🙂 " * 40, "\ufeffmarked", "last"]
RECORDS = "".join(json.dumps({"id": 1, "text": t}, ensure_ascii=False) + "\n" for t in DOCUMENTS)
COMPRESSIONS = ["gz", "xz", "bz2", "zst"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(units, "BLOCK_BYTES", 7)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def compress(text, compression):
    with xopen("scratch", "wb", threads=0, format=compression) as stream:
        stream.write(text.encode())
    return Path("scratch").read_bytes()


def save_parquet(values, column="text"):
    pyarrow.parquet.write_table(pyarrow.table({column: values}), "a.parquet", row_group_size=2)
    return "a.parquet"


def before_a_mark_or_space(text):
    return max(0, text.rfind(" "), text.rfind("\ufeff"))


def rejoin(units, cut=None):
    documents, unfinished = [], False
    for unit in pickle.loads(pickle.dumps(units)):
        assert unit.continues == unfinished
        for batch in unit.batches(cut):
            texts = list(batch.texts)
            if unfinished:
                assert texts[0][0] in " \ufeff"
                documents[-1] += texts.pop(0)
            documents += texts
            unfinished = batch.unfinished
    assert not unfinished
    return documents


def test_folders_and_globs_are_sorted_and_leave_out_hidden_files():
    for name in ["d/b.txt", "d/a/z.py", "d/a.txt", "d/.hidden", "d/.git/x.txt", "d/c/é y.txt"]:
        save(name, name)
    everything = ["d/a/z.py", "d/a.txt", "d/b.txt", "d/c/é y.txt"]
    assert list(Corpus("d")) == list(Corpus(Path("d"))) == list(Corpus("d/**")) == everything
    assert list(Corpus("d/**/*.txt")) == everything[1:]
    assert list(Corpus("d/b.txt", "d/.hidden", "d/a")) == ["d/b.txt", "d/.hidden", "d/a/z.py"]
    assert [file.path for file in Corpus("d").files()] == everything


def test_lazy_reiterable_and_picklable():
    corpus = pickle.loads(pickle.dumps(Corpus("later.jsonl", field="id")))
    save("later.jsonl", '{"id": "x"}')
    assert list(corpus) == list(corpus) == ["x"]


def test_documents_by_file():
    corpus = Corpus(save("a.txt", ""), save("b.jsonl", RECORDS), save("c.jsonl", ""))
    found = [(file.path, list(documents)) for file, documents in corpus.by_file()]
    assert found == [("a.txt", [""]), ("b.jsonl", DOCUMENTS), ("c.jsonl", [])]


def test_a_name_with_brackets_is_not_a_glob():
    save("a1/x", "wrong")
    save("a[1]/x", "right")
    assert list(Corpus("a[1]", "a[1]/x")) == ["right", "right"]


@pytest.mark.parametrize("path", ["absent.txt", "*.absent", ""])
def test_missing_input(path):
    with pytest.raises(FileNotFoundError) as caught:
        list(Corpus(path))
    assert caught.value.filename == path


def test_links_are_followed_but_not_in_circles():
    save("elsewhere/x.txt", "x")
    os.mkdir("d")
    os.symlink("../elsewhere", "d/link")
    os.symlink(".", "d/self")
    assert list(Corpus("d")) == ["x"]


def test_binary_files_in_a_folder_are_left_out_and_reported():
    save("d/a.png", b"\x89PNG\0\0")
    save("d/b.tar.gz", compress("x\0\0", "gz"))
    os.mkfifo("d/c.pipe")
    save("d/notepad.txt", "text".encode("utf-16"))
    with pytest.warns(UserWarning, match="left out as binary: d/a.png, d/b.tar.gz, d/c.pipe$"):
        assert list(Corpus("d")) == ["text"]
    assert list(Corpus("d/b.tar.gz")) == ["x\0\0"]
    with pytest.raises(ValueError, match=r"a\.png.* offset 0"):
        list(Corpus("d/a.png"))


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        RECORDS.rstrip("\n"),
        RECORDS.replace("\n", "\r\n"),
        "\n" + RECORDS.replace("\n", "\n \t\r\n"),
        RECORDS.encode("utf-8-sig"),
        RECORDS.encode("utf-16"),
        f"\ufeff{RECORDS}".encode("utf-16-be"),
    ],
    ids=["clean", "no final newline", "crlf", "blank lines", "mark", "utf-16", "utf-16-be"],
)
def test_json_lines_as_people_save_them(content, small_blocks):
    corpus = Corpus(save("Données 1.JSONL", content))
    assert list(corpus) == DOCUMENTS
    for size in range(1, 60):
        assert rejoin(corpus.units(size)) == DOCUMENTS


def test_charset():
    save("d/a.txt", "café".encode("cp1252"))
    save("d/b.jsonl", '{"text": "€"}'.encode("cp1252"))
    assert rejoin(Corpus("d", charset="cp1252").units(2)) == ["café", "€"]


def test_what_python_writes_beyond_strict_json():
    record = json.dumps({"score": float("nan"), "text": "half \ud83d"})
    assert list(Corpus(save("a.jsonl", record))) == ["half \ud83d"]


def test_format_overrides_the_suffix():
    assert list(Corpus(save("a.json", RECORDS))) == [RECORDS]
    assert list(Corpus("a.json", format="jsonl")) == DOCUMENTS
    assert list(Corpus(save("a.json.gz", compress(RECORDS, "gz")))) == DOCUMENTS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not one JSON record"),
        (b'{"text": "a"} {"text": "b"}', "not one JSON record"),
        (b'{"body": "a"}', r"no 'text' field; it has \['body'\]"),
        (b'{"text": null}', "is null, not a string"),
        (b'["text"]', "not an object"),
        (b'{"text": "\xff"}', "not valid utf-8 at byte 11"),
        pytest.param(b'{"a":' + b"[" * 200_000, "recursion", id="deep"),
    ],
)
def test_a_bad_record_is_named_or_counted(line, cause):
    corpus = Corpus(save("a.jsonl", RECORDS.encode() + b"\n" + line + b"\n" + RECORDS.encode()))
    for size in 300, 10**6:
        with pytest.raises(ValueError, match=rf"^a\.jsonl, line 8: .*{cause}"):
            rejoin(corpus.units(size))
        batches = [batch for unit in corpus.units(size) for batch in unit.batches(skip_bad=True)]
        assert [text for batch in batches for text in batch.texts] == DOCUMENTS * 2
        assert sum(batch.skipped for batch in batches) == 1


def test_an_endless_record_is_refused_early(monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_RECORD_BYTES", 1000)
    stdin = io.BytesIO(b'{"text": "a"}\n{"text": "' + b"a" * 4 * source.BLOCK_BYTES)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stdin))
    with pytest.raises(ValueError, match=r"standard input, line 2: .* limit of 1,000 bytes"):
        list(Corpus("-", format="jsonl"))
    assert stdin.tell() == source.BLOCK_BYTES


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_compressed(compression):
    data = compress(RECORDS, compression)
    corpus = Corpus(
        save(f"a.jsonl.{compression.upper()}", data * 2), save(f"b.{compression}", data)
    )
    assert rejoin(corpus.units(10)) == [*DOCUMENTS, *DOCUMENTS, RECORDS]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_damaged_compression(compression):
    data = compress(RECORDS, compression)
    for damaged in data[:-3], data[: len(data) // 2], RECORDS:
        with pytest.raises(ValueError, match=rf"^a\.jsonl\.{compression}: damaged"):
            list(Corpus(save(f"a.jsonl.{compression}", damaged)))


def test_a_large_text_is_divided_only_where_allowed(small_blocks):
    text = "é世🙂 word\r\n\ufeff" * 1500 + "x" * 9000 + " end"
    corpus = Corpus(save("a.txt", "\ufeff" + text), save("b.txt", "b"))
    assert len(corpus.units(999)) == 2
    units = corpus.units(999, before_a_mark_or_space)
    assert len(units) > 5
    assert rejoin(units, before_a_mark_or_space) == rejoin(units) == [text, "b"]
    assert rejoin(corpus.units(999, lambda text: 0), lambda text: 0) == [text, "b"]


def test_an_offset_counts_from_the_start_of_a_divided_file():
    corpus = Corpus(save("a.txt", b"word " * 5000 + b"\xff" + b"word " * 5000))
    with pytest.raises(ValueError, match=r"a\.txt.* offset 25000 "):
        rejoin(corpus.units(999, before_a_mark_or_space))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_memory_does_not_follow_the_size_of_a_file(name):
    size = 40_000_000
    [unit] = Corpus(save(name, ('{"text": "' + "word " * 197 + 'yy"}\n') * 40_000)).units(size)
    tracemalloc.start()
    try:
        assert sum(batch.size for batch in unit.batches(before_a_mark_or_space)) == size
        assert tracemalloc.get_traced_memory()[1] < size / 2
    finally:
        tracemalloc.stop()


def test_small_files_are_grouped_and_progress_adds_up():
    names = [save(f"{number}.txt", "x" * 10) for number in range(10)]
    assert [unit.size for unit in Corpus(*names).units(40)] == [40, 40, 20]
    names += (
        save("a.jsonl", RECORDS),
        save("a.gz", compress(RECORDS, "gz")),
        save_parquet(DOCUMENTS),
    )
    units = Corpus(*names).units(40)
    consumed = sum(batch.size for unit in units for batch in unit.batches())
    assert consumed == sum(unit.size for unit in units) == sum(map(os.path.getsize, names))


def test_units_can_be_read_from_another_directory():
    units = Corpus(save("d/a.jsonl", RECORDS)).units(50)
    os.chdir("d")
    assert rejoin(units) == DOCUMENTS


def test_parquet_is_divided_by_row_group():
    corpus = Corpus(save_parquet(DOCUMENTS, "body"), field="body")
    assert len(corpus.units(1)) == 3
    assert rejoin(corpus.units(1)) == list(corpus) == DOCUMENTS


def test_bad_parquet():
    units = Corpus(save_parquet(["a", "b", "c", None, "e"])).units(1)
    with pytest.raises(ValueError, match=r"a\.parquet, row 4: the 'text' column is null"):
        rejoin(units)
    assert [batch.skipped for unit in units for batch in unit.batches(skip_bad=True)] == [0, 1, 0]
    with pytest.raises(ValueError, match=r"no 'body' column; it has \['text'\]"):
        list(Corpus("a.parquet", field="body"))
    with pytest.raises(ValueError, match=r"b\.parquet: damaged"):
        list(Corpus(save("b.parquet", Path("a.parquet").read_bytes()[:-9])))


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_pipe_is_read_with_no_heavy_import(path):
    program = f"""
import sys, bpe
corpus = bpe.Corpus({path!r})
assert [unit.size for unit in corpus.units()] == [None]
assert list(corpus) == ["caf\\xe9\\r\\n"]
assert not {{"xopen", "msgspec", "pyarrow", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], input="café\r\n".encode("utf-16"), check=True)


def test_bad_arguments():
    with pytest.raises(ValueError, match="at least one file"):
        Corpus()
    with pytest.raises(TypeError, match="not list"):
        Corpus(["a.txt"])
    with pytest.raises(ValueError, match="unknown charset"):
        Corpus("a.txt", charset="klingon")
    with pytest.raises(ValueError, match="choose from text, jsonl, parquet"):
        Corpus("a.txt", format="csv")

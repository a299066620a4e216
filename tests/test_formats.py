"""Rank files, tekken files, files as people save them, and files that are not vocabularies."""

import base64
import codecs
import json
import os
from pathlib import Path

import cases
import pytest
import tiktoken
import tiktoken.load
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe
from bpe import formats
from bpe.cli import main
from bpe.formats import detect, ranks
from bpe.formats.alphabet import spell
from bpe.pretokenize.patterns import GPT2
from bpe.vocabulary import MAX_TOKENS, Vocabulary

BYTES = {bytes([byte]): byte for byte in range(256)}
MERGES = [(b"#", b"#"), (b" ", b"\xc3"), (b" \xc3", b"\xa9"), (b"##", b"#")]
TOKENS = BYTES | {b"".join(pair): id_ for id_, pair in enumerate(MERGES, 256)}
TOY = Vocabulary(TOKENS, (GPT2,), MERGES)
TEXT, IDS = "### é", [259, 258]
TEKKEN = {
    "config": {"pattern": GPT2, "default_vocab_size": 289, "default_num_special_tokens": 30},
    "vocab": [{"rank": n, "token_bytes": base64.b64encode(t).decode()} for t, n in TOKENS.items()],
}
FILES = {
    "toy.tiktoken": ranks.dump(TOY).decode(),
    "toy.json": formats.writer_for(".json")(TOY).decode(),
    "vocab.json": json.dumps({spell(t): n for t, n in TOKENS.items()}, ensure_ascii=False),
    "merges.txt": "#version: 0.2\n" + "".join(f"{spell(a)} {spell(b)}\n" for a, b in MERGES),
    "tekken.json": json.dumps(TEKKEN, indent=1),
}
AS_SAVED = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def published_file(name):
    return Path(os.environ["BPE_VOCAB_DIR"]) / f"{name}.tiktoken"


def write(path, contents):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


@pytest.mark.parametrize("variant", AS_SAVED)
def test_files_as_people_save_them(variant, tmp_path):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    paths = [write(folder / name.upper(), AS_SAVED[variant](text)) for name, text in FILES.items()]
    for path in paths[:-1]:
        assert bpe.load(path, pattern="gpt2").encode(TEXT) == IDS
    assert bpe.load(folder).encode(TEXT) == [286, 65, 288]  # the tekken file's


@pytest.mark.parametrize("variant", ["clean", "Notepad"])
def test_a_published_rank_file_is_recognised(variant, tmp_path):
    text = published_file("p50k_base").read_text()
    enc = bpe.load(write(tmp_path / "renamed", AS_SAVED[variant](text)))
    assert enc._vocabulary == bpe.get_encoding("p50k_base")._vocabulary


def test_another_rank_file_needs_its_pattern(tmp_path):
    path = write(tmp_path / "tokenizer.model", FILES["toy.tiktoken"])
    with pytest.raises(ValueError, match="pattern"):
        bpe.load(path)
    enc = bpe.load(tmp_path, pattern="#| é", special_tokens={"<s>": 300})
    assert enc.encode("<s>## é", allowed_special="all") == [300, 35, 35, 258]


def test_options_for_a_file_that_has_its_own(tmp_path):
    path = write(tmp_path / "toy.json", FILES["toy.json"])
    assert bpe.load(path, special_tokens={"<s>": 300}).encode_single_token("<s>") == 300
    with pytest.raises(ValueError, match="pattern of its own"):
        bpe.load(path, pattern="o200k")
    with pytest.raises(TypeError, match="special_tokens"):
        bpe.load(path, special_tokens=["<s>"])


def test_cached_tables_follow_the_contents_and_the_options(tmp_path):
    original = published_file("r50k_base").read_bytes()
    path = write(tmp_path / "mine.tiktoken", original)
    assert bpe.load(path, pattern="gpt2").encode("!!") == [3228]
    assert bpe.load(path, pattern="!").encode("!!") == [0, 0]
    assert bpe.load(path, pattern="!", special_tokens={"<s>": 60_000}).n_vocab == 60_001
    write(path, original.replace(b"IQ== 0\nIg== 1\n", b"Ig== 0\nIQ== 1\n"))
    assert bpe.load(path, pattern="!").encode("!!") == [1, 1]


def test_tekken_reserves_the_first_ids(tmp_path):
    enc = bpe.load(write(tmp_path / "tekken.json", FILES["tekken.json"]))
    assert enc.n_vocab == 289
    assert enc.encode("<s>[INST]a<SPECIAL_29>", allowed_special="all") == [1, 3, 127, 29]
    listed = TEKKEN | {"special_tokens": [{"rank": 0, "token_str": "[THINK]"}]}
    enc = bpe.load(write(tmp_path / "tekken.json", json.dumps(listed)))
    assert enc.decode([0, 1]) == "[THINK]<SPECIAL_1>"


def test_saved_ranks_are_the_published_bytes(tmp_path):
    bpe.get_encoding("cl100k_base").save(tmp_path / "x.TIKTOKEN")
    assert (tmp_path / "x.TIKTOKEN").read_bytes() == published_file("cl100k_base").read_bytes()


def test_trained_ranks_give_our_ids_in_tiktoken(tmp_path, monkeypatch):
    text = Path(__file__).read_text("utf-8")
    enc = bpe.train([text], 600, special_tokens=["<|end|>"])
    enc.save(tmp_path / "x.tiktoken")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    tokens = tiktoken.load.load_tiktoken_bpe(str(tmp_path / "x.tiktoken"))
    theirs = tiktoken.Encoding("x", pat_str=enc._pat_str, mergeable_ranks=tokens, special_tokens={})
    assert theirs.encode(text + text[::-1]) == enc.encode_ordinary(text + text[::-1])


def test_an_empty_token_survives_a_rank_file():
    assert ranks.parse(ranks.lines({b"": 0, b"a": 1}).decode()) == {b"": 0, b"a": 1}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"nfc": True}, "NFC"),
        ({"prefix_space": True}, "prefix space"),
        ({"patterns": (r"\d", GPT2)}, "one pattern"),
        ({"added_tokens": {"<a>": 300}}, "added tokens"),
        ({"special_tokens": {"<a>": 300}, "flags": {"<a>": ("lstrip",)}}, "strips"),
        ({"merges": MERGES[::-1]}, "order"),
        ({"tokens": TOKENS | {b"xyz": 300}, "whole_pieces": False}, "no merge reaches"),
    ],
)
def test_a_rank_file_that_would_change_ids_is_not_saved(changes, reason, tmp_path):
    path = write(tmp_path / "x.tiktoken", "kept")
    with pytest.raises(ValueError, match=reason):
        formats.write(Vocabulary(**vars(TOY) | changes), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


def test_a_merge_list_that_disagrees_with_its_ranks(tmp_path):
    [case] = (case for case in cases.of_kind("vocab") if "merges" in case)
    merges = [(left.encode(), right.encode()) for left, right in case["merges"]]
    tokens = BYTES | {b"".join(pair): id_ for id_, pair in enumerate(merges, 256)}
    formats.write(Vocabulary(tokens, (GPT2,), merges, whole_pieces=False), tmp_path / "x.json")
    enc = bpe.load(tmp_path / "x.json")
    assert enc.decode_tokens_bytes(enc.encode(case["text"])) == [b"a", b"bc", b"x"]
    with pytest.raises(ValueError, match="would change the ids"):
        enc.save(tmp_path / "x.tiktoken")


def test_a_whole_piece_needs_no_merges_and_a_missing_byte_is_named(tmp_path):
    enc = bpe.load(write(tmp_path / "x", ranks.lines(BYTES | {b"xyz": 256})), pattern="gpt2")
    enc.save(tmp_path / "x.json")
    for copy in enc, bpe.load(tmp_path / "x.json"):
        assert (copy.encode("xyz"), copy.encode("xyzx")) == ([256], list(b"xyzx"))
    with pytest.raises(ValueError, match=r"0x62|b'b'"):
        bpe.load(write(tmp_path / "x", "YQ== 0"), pattern="gpt2").encode("b")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        *((case["file"], "duplicate") for case in cases.of_kind("vocab") if "file" in case),
        ("", "empty"),
        ("YQ== 0\nYg=", "line 2"),
        ("YQ== 0 Yg== 1", "line 1"),
        ("YQ== -1", "line 1"),
        ("YQ 0", "base64"),
        ("YQ== 99999999", "outside"),
        (b"YQ== 0\n\xff", "byte offset 7"),
        (b"\n\x0e\n\x05<unk>\x15\x00\x00\x00\x00\x18\x02", "SentencePiece"),
        ("[PAD]\n[unused0]\n", "WordPiece"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("<!DOCTYPE html>", "web page"),
        (FILES["toy.json"][:-99], "truncated"),
        (FILES["vocab.json"], "beside merges.txt"),
        (json.dumps(TEKKEN | {"vocab": TEKKEN["vocab"][:9]}), "9 distinct tokens"),
        ('{"a":' * 100_000, "recursion"),
        ("YQ== 0\n" + "\n" * 2 * MAX_TOKENS, "limit"),
        ("{" + "," * 6 * MAX_TOKENS, "limit"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_is_named_with_its_fault(contents, cause, tmp_path):
    with pytest.raises(ValueError, match=f"wrong.file.*{cause}"):
        bpe.load(write(tmp_path / "wrong.file", contents), pattern="gpt2")


def test_merges_that_were_cut_short_are_refused(tmp_path):
    write(tmp_path / "toy-vocab.json", FILES["vocab.json"])
    path = write(tmp_path / "toy-merges.txt", FILES["merges.txt"].removesuffix("## #\n"))
    with pytest.raises(ValueError, match="incomplete"):
        bpe.load(path)


def test_missing_and_oversized_files(tmp_path):
    for path in tmp_path, tmp_path / "absent.json", write(tmp_path / "merges.txt", "a b"):
        with pytest.raises(FileNotFoundError, match=path.name):
            bpe.load(path)
    os.truncate(write(tmp_path / "huge", ""), formats.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 256 MiB"):
        bpe.load(tmp_path / "huge")


@given(st.sampled_from(sorted(FILES)), st.data())
@settings(max_examples=300)
def test_a_damaged_file_is_read_or_refused(name, data):
    files = {name: text.encode() for name, text in FILES.items()}
    start = data.draw(st.integers(0, len(files[name])))
    end = start + data.draw(st.integers(0, 20))
    patch = data.draw(st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"{}", b"-1", b'"']))
    files[name] = files[name][:start] + patch + files[name][end:]
    main_file = files["vocab.json" if name == "merges.txt" else name]
    try:
        vocabulary = detect.read(
            "damaged", main_file, {"merges.txt": files["merges.txt"]}, GPT2, {}
        )
    except ValueError as error:
        assert "damaged" in str(error) or "merges.txt" in str(error)
    else:
        assert vocabulary.tokens


def test_convert_there_and_back(tmp_path):
    as_json, as_ranks = str(tmp_path / "x.json"), tmp_path / "x.tiktoken"
    source = str(write(tmp_path / "toy.tiktoken", FILES["toy.tiktoken"]))
    arguments = ["convert", source, as_json, "--pattern", "gpt2", "--special", "<a=b>=300"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert bpe.load(as_json).encode(TEXT + "<a=b>", allowed_special="all") == [*IDS, 300]

    result = CliRunner().invoke(main, ["convert", as_json, str(as_ranks)])
    assert (result.exit_code, "--pattern gpt2" in result.stderr) == (0, True)
    assert as_ranks.read_text() == FILES["toy.tiktoken"]

    result = CliRunner().invoke(main, ["convert", "gpt2", str(tmp_path / "x.txt")])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert ".json or .tiktoken" in result.stderr


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("tokenizer.json", {}),
        ("ranks.tiktoken", {"pattern": "o200k", "special_tokens": {"<|endoftext|>": 299}}),
    ],
)
def test_a_saved_vocabulary_still_opens(file, options):
    enc = bpe.load(Path(__file__).parent / "data" / "vocab-v1" / file, **options)
    ids = enc.encode("The cats sat, café 猫 12345<|endoftext|>", allowed_special="all")
    assert ids == [264, 289, 267, 44, 290, 287, 297, 32, 275, 51, 52, 53, 299]
    assert (enc.n_vocab, len(enc.merges)) == (300, 43)

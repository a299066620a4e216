"""The trainer against the reference and rustbpe, and everything that `train` takes."""

import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import cases
import pytest
import rustbpe
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe
from bpe import reference
from bpe.training import counting, pairs

pytestmark = pytest.mark.filterwarnings("ignore:the vocabulary has")

SOURCES = [
    path.read_text("utf-8") for path in sorted(Path(random.__file__).parent.glob("[a-c]*.py"))
]
BYTES = {bytes([byte]): byte for byte in range(256)}


def history(texts, vocab_size, **options):
    steps = []
    bpe.train(texts, vocab_size, on_merge=lambda *merge: steps.append(merge), **options)
    return [((left, right), count) for left, right, count in steps]


piece_counts = st.dictionaries(
    st.sampled_from(["ab", "abc", "abcdefgh", "aé"])
    .flatmap(lambda alphabet: st.text(alphabet, min_size=1, max_size=25))
    .map(str.encode),
    st.integers(1, 4) | st.integers(1, 2**40),
    min_size=1,
    max_size=30,
)


@settings(max_examples=400)
@given(piece_counts, st.integers(0, 3), st.none() | st.integers(1, 6), st.sampled_from([2, 1024]))
def test_equals_the_reference(counts, min_frequency, max_length, front_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "FRONT_SIZE", front_size)
        ours = history(counts, 356, min_frequency=min_frequency, max_token_length=max_length)
    assert ours == list(islice(reference.train(counts, min_frequency, max_length), 100))


def test_equals_the_reference_on_documents():
    documents = [SOURCES[0], strategies.long_text(3, 2000), "aaaaa aaab abab"]
    splitter = bpe.get_encoding("o200k_base")
    counts = Counter(piece.encode() for text in documents for piece in splitter.split(text))
    assert history(documents, 456) == list(islice(reference.train(counts), 200))


def test_equals_rustbpe():
    ours = bpe.train(SOURCES, 6000, pattern="cl100k", min_frequency=1)
    theirs = rustbpe.Tokenizer()
    theirs.train_from_iterator(iter(SOURCES), 6000, pattern=ours._pat_str)
    assert ours._mergeable_ranks == {bytes(t): id_ for t, id_ in theirs.get_mergeable_ranks()}


def test_sennrichs_example():
    example = cases.EXAMPLES["sennrich"]
    counts = {word.encode() + b"\xff": count for word, count in example["word_counts"].items()}
    assert len(set(b"".join(counts))) == example["symbols_at_start"]
    assert sum(len(word) * count for word, count in counts.items()) == example["tokens_at_start"]
    steps = history(counts, 1000)
    assert steps[0] == (
        tuple(map(str.encode, example["first_merge"])),
        example["first_merge_count"],
    )
    assert len(steps) == example["merges_until_every_word_is_one_token"]


def test_same_for_any_threads_order_and_source(tmp_path, monkeypatch, many_cores):
    monkeypatch.setattr(counting, "_BATCH_CHARACTERS", 5000)
    monkeypatch.setattr(counting, "_UNIT_BYTES", 20_000)
    for number, text in enumerate(SOURCES):
        (tmp_path / f"{number}.txt").write_bytes(text.encode())
    splitter = bpe.get_encoding("o200k_base")
    expected = history(Counter(piece for text in SOURCES for piece in splitter.split(text)), 1500)
    assert any(b"\n" in left + right for (left, right), _ in expected)
    for threads in 1, 2, 3:
        assert history(reversed(SOURCES), 1500, num_threads=threads) == expected
        assert history(bpe.Corpus(tmp_path), 1500, num_threads=threads) == expected
    with ThreadPoolExecutor(2) as executor:
        assert history(bpe.Corpus(tmp_path), 1500, executor=executor) == expected


def test_running_out_of_pairs_warns_and_keeps_ids_dense():
    with pytest.warns(UserWarning, match="257 tokens, not 300.*at least 2 times"):
        enc = bpe.train(["ab"], 300, special_tokens=["<s>"])
    assert enc.encode("<s>", allowed_special="all") == [256]


def test_counts_past_32_bits():
    assert history({"xy": 4294967297, "pq": 9}, 258) == [
        ((b"x", b"y"), 4294967297),
        ((b"p", b"q"), 9),
    ]


def test_special_tokens_are_boundaries():
    enc = bpe.train(["xy<|end|>zw" * 9], 300, special_tokens=["<|end|>", "<|pad|>"])
    assert set(enc.token_byte_values()) - set(BYTES) == {b"xy", b"zw", b"zwxy"}
    assert enc.encode("<|end|><|pad|>", allowed_special="all") == [259, 260]
    assert bpe.train(["ab ab ab"], 300, special_tokens=["ab"]).n_vocab == 257
    assert bpe.train({"ab": 5}, 300, special_tokens=["ab"]).merges == []


def test_a_pattern_that_needs_backtracking():
    assert bpe.train(["ab1ab1 ab"], 300, pattern=r"\p{L}+\d|[\s\S]").merges == [
        (b"a", b"b"),
        (b"ab", b"1"),
    ]


def test_progress_reaches_its_totals(tmp_path):
    (tmp_path / "a.txt").write_text(SOURCES[0], "utf-8")
    calls = {}
    bpe.train(
        bpe.Corpus(tmp_path), 300, progress=lambda stage, *state: calls.update({stage: state})
    )
    size = (tmp_path / "a.txt").stat().st_size
    assert calls == {"count": (size, size), "merge": (44, 44)}


def test_continuing_equals_training_further():
    assert (
        bpe.train(SOURCES, 900, base=bpe.train(SOURCES, 500)).merges
        == bpe.train(SOURCES, 900).merges
    )


def test_continuing_a_published_vocabulary():
    base = bpe.get_encoding("cl100k_base")
    hindi = cases.EXAMPLES["udhr_article_1"]["texts"][2]["text"]
    specials = ["<|endoftext|>", "<|new|>"]
    enc = bpe.train(
        [hindi + "<|endoftext|>"] * 3, base.n_vocab + 41, base=base, special_tokens=specials
    )
    assert enc.n_vocab == base.n_vocab + 41
    assert base._mergeable_ranks.items() <= enc._mergeable_ranks.items()
    assert enc._special_tokens == base._special_tokens | {"<|new|>": enc.n_vocab - 1}
    assert enc.count(hindi) < base.count(hindi) * 2 / 3
    assert enc.decode(enc.encode(hindi)) == hindi
    assert enc.encode(SOURCES[0]) == base.encode(SOURCES[0])


@settings(max_examples=300)
@given(piece_counts, st.lists(st.text("abc", min_size=2, max_size=4).map(str.encode), unique=True))
def test_continuing_never_spells_an_existing_token(counts, extra):
    ranks = BYTES | {token: id_ for id_, token in enumerate(extra, 256)}
    base = bpe.Encoding("t", pat_str=".+", mergeable_ranks=ranks, special_tokens={"cb": 400})
    words = [(base.decode_tokens_bytes(base._encode_single_piece(p)), n) for p, n in counts.items()]
    ids, expected = ranks | {b"cb": ranks.get(b"cb", 400)}, []
    for new_id in range(401, 431):
        found = Counter()
        for tokens, count in words:
            for pair in pairwise(tokens):
                found[pair] += count * (b"".join(pair) not in ids)
        if not (found := +found):
            break
        best = min(found, key=lambda pair: (-found[pair], ids[pair[0]], ids[pair[1]]))
        ids[b"".join(best)] = new_id
        expected.append((best, found[best]))
        words = [(reference.merge_all(tokens, best), count) for tokens, count in words]
    assert history(counts, 431, base=base, min_frequency=1) == expected


def test_shrinking_equals_training_to_that_size():
    large = bpe.train(SOURCES, 1000, special_tokens=["<a>", "<b>"])
    for size in 258, 600, 1000:
        expected = bpe.train(SOURCES, size, special_tokens=["<a>", "<b>"])
        assert large.shrink(size)._vocabulary == expected._vocabulary
    for size in 257, 1001:
        with pytest.raises(ValueError, match="from 258 to 1,000"):
            large.shrink(size)


def test_shrinking_a_published_vocabulary():
    small = bpe.get_encoding("cl100k_base").shrink(5005)
    assert (small.n_vocab, small.eot_token) == (5005, 5000)
    assert small.merges == bpe.get_encoding("cl100k_base").merges[: 5000 - 256]


def test_shrinking_needs_ids_in_merge_order():
    ranks = BYTES | {b"abc": 256, b"ab": 257}
    with pytest.raises(ValueError, match="merge order"):
        bpe.Encoding("t", pat_str=".+", mergeable_ranks=ranks, special_tokens={}).shrink(257)


@pytest.mark.parametrize(
    ("texts", "size", "options", "error", "message"),
    [
        ("text", 300, {}, TypeError, r"\[text\].*Corpus"),
        (Path("file"), 300, {}, TypeError, r"\[text\].*Corpus"),
        ([b"bytes"], 300, {}, TypeError, "must be str"),
        ([], 300, {}, ValueError, "empty"),
        (["", ""], 300, {}, ValueError, "empty"),
        ({"a": -1}, 300, {}, ValueError, "negative"),
        ({"a": 1.5}, 300, {}, TypeError, "must be an int"),
        ({"ab": 2**62}, 300, {}, ValueError, "add up"),
        (["a"], 255, {}, ValueError, "at least 256"),
        (["a"], 300.0, {}, TypeError, "vocab_size"),
        (["a"], 10**9, {}, ValueError, "at most"),
        (["a"], 256, {"special_tokens": ["<s>"]}, ValueError, "no room"),
        (["a"], 300, {"special_tokens": "<s>"}, TypeError, "list of names"),
        (["a"], 300, {"special_tokens": ["<s>", "<s>"]}, ValueError, "twice"),
        (["a"], 300, {"special_tokens": [""]}, ValueError, "empty"),
        (["a"], 300, {"pattern": "gpt4"}, ValueError, "gpt2, cl100k"),
        (["a"], 300, {"max_token_length": 0}, ValueError, "max_token_length"),
        (["a"], 300, {"base": "cl100k_base"}, TypeError, "Encoding"),
    ],
)
def test_bad_arguments(texts, size, options, error, message):
    with pytest.raises(error, match=message):
        bpe.train(texts, size, **options)


def test_bad_arguments_with_a_base():
    base = bpe.train(["abab"], 257)
    with pytest.raises(ValueError, match="must exceed"):
        bpe.train(["a"], 257, base=base)
    with pytest.raises(ValueError, match="its own pattern"):
        bpe.train(["a"], 300, base=base, pattern="gpt2")


def test_learning_merges_imports_nothing_compiled():
    code = "import sys, bpe.training.merges; print([m for m in sys.modules if m[:5] == 'bpe._'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

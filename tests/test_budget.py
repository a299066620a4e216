"""The promises of `truncate` and `chunk`, with tiktoken and `regex` as the judges."""

import random
from itertools import accumulate, pairwise

import cases
import pytest
import regex
import tiktoken

import bpe
from bpe.encoding import Encoding
from bpe.vocabulary import Vocabulary

ARTICLES = [entry["text"] for entry in cases.EXAMPLES["udhr_article_1"]["texts"]]
FAMILY = "👨\u200d👩\u200d👧\u200d👦"
CLUSTERS = [
    *[
        FAMILY,
        "👩🏽\u200d🚀",
        "🇺🇸",
        "🇯🇵🇩🇪🇫🇷",
        "1\ufe0f\u20e3",
        "❤\ufe0f",
        "😀",
        "👍🏿",
        "क्षि",
        "น้ำ",
    ],
    *["e\u0301", "a\u0301\u0323", "\u1112\u1161\u11ab", " \u0301", "z" + "\u0316" * 30, "\u0600 "],
]
OTHERS = [
    " ",
    "  ",
    "\n",
    "\r\n",
    "\n\n",
    "\r\n\r\n",
    ". ",
    "。",
    "」",
    "龜鬱籲",
    "مرحبا ",
    "12345",
]
NAMES = ["o200k_base", "cl100k_base", "r50k_base"]


def sample(seed):
    rng = random.Random(seed)
    parts = []
    for _ in range(rng.randint(1, 60)):
        article = rng.choice(ARTICLES)
        start = rng.randrange(len(article))
        choices = [
            article[start : start + rng.randint(1, 80)],
            *map(rng.choice, (CLUSTERS, OTHERS)),
        ]
        parts.append(rng.choice([*choices, "<|endoftext|>"]) * rng.choice([1, 1, 1, 5]))
    return "".join(parts), rng.choice([4, 5, 6, 8, 13, 30, 100, 300])


def cuts_that_are_allowed(text, count, budget):
    allowed = {0}
    for grapheme in regex.finditer(r"\X", text):
        first = grapheme.start() if count(grapheme[0]) > budget else grapheme.end()
        allowed.update(range(first, grapheme.end() + 1))
    return allowed


@pytest.fixture(scope="module", params=[*NAMES, "altering"])
def judged(request):
    """An encoding, and a count to hold it to."""
    if request.param != "altering":
        oracle = tiktoken.get_encoding(request.param)
        return bpe.get_encoding(request.param), lambda text: len(oracle.encode_ordinary(text))
    base = bpe.get_encoding("r50k_base")
    vocabulary = Vocabulary(
        base._mergeable_ranks,
        (base._pat_str,),
        added_tokens={"12": base.encode_single_token("12")},
        flags={"12": ("lstrip", "rstrip")},
        nfc=True,
        prefix_space=True,
    )
    encoding = Encoding._from_vocabulary("altering", vocabulary)
    return encoding, lambda text: len(encoding.encode_ordinary(text))


@pytest.fixture(scope="module")
def enc():
    return bpe.get_encoding("o200k_base")


def test_truncate_keeps_its_promises(judged):
    encoding, count = judged
    for seed in range(200):
        text, budget = sample(seed)
        budget = seed % 4 if seed < 20 else budget
        head = encoding.truncate(text, budget)
        assert text.startswith(head), seed
        assert count(head) <= budget, seed
        assert len(head) in cuts_that_are_allowed(text, count, budget), seed
        assert (head == text) == (count(text) <= budget), seed
        if head != text:
            following = regex.match(r"\X", text[len(head) :])[0]
            assert count(head) + min(count(following), budget) >= budget - 4, seed


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_chunk_keeps_its_promises(judged, share):
    encoding, count = judged
    for seed in range(100):
        text, budget = sample(seed)
        budget = max(budget, 7) if encoding.name == "altering" else budget
        overlap = int(budget * share)
        chunks = encoding.chunk(text, budget, overlap=overlap)
        allowed = cuts_that_are_allowed(text, count, budget)
        assert (chunks[0].start, chunks[-1].end) == (0, len(text)), seed
        for chunk in chunks:
            assert chunk.text == text[chunk.start : chunk.end], seed
            assert 0 < chunk.count == count(chunk.text) <= budget, seed
            assert {chunk.start, chunk.end} <= allowed, seed
        for before, after in pairwise(chunks):
            assert before.start < after.start <= before.end < after.end, seed
            assert count(text[after.start : before.end]) <= overlap, seed
        assert (len(chunks) == 1) == (count(text) <= budget), seed
        if not overlap:
            assert "".join(chunk.text for chunk in chunks) == text, seed
            assert len(chunks) <= 3 * count(text) / budget + 2, seed


@pytest.mark.parametrize(
    "units",
    [
        [f"{'It rains. ' * n}It\nstops.\n\n" for n in (1, 7, 3, 2, 7, 7, 1, 5)],
        [f"{'It rains. ' * n}It stops.\r\n \r\n" for n in (1, 7, 3, 2, 7, 7, 1, 5)],
        [f"{'It rains. ' * n}It stops.\n" for n in (1, 7, 3, 2, 7, 7, 1, 5)],
        [f"“It goes {'on and ' * n}on\nfor 3.5 days!” " for n in (1, 7, 3, 2, 7, 7, 1, 5)],
        [f"「{'人人生而自由，' * n}平等。」" for n in (1, 4, 3, 2, 4, 4, 1, 2)],
        [f"{'सभी मनुष्यों को ' * n}है। " for n in (1, 4, 3, 2, 4, 4, 1, 2)],
        [f"x = {'y + ' * n}z\n" for n in (1, 9, 3, 2, 9, 9, 1, 5)],
    ],
    ids=["paragraphs", "crlf", "finished lines", "sentences", "chinese", "hindi", "lines"],
)
def test_chunk_keeps_whole_what_fits(enc, units):
    text, largest = "".join(units), max(map(enc.count, units))
    for budget in range(largest + 1, 2 * largest):
        ends = {chunk.end for chunk in enc.chunk(text, budget)}
        # A sentence may leave its space to the next chunk.
        assert {end + text.startswith(" ", end) for end in ends} <= {*accumulate(map(len, units))}


def test_chunk_cuts_between_words_and_fills(enc):
    text = "unbelievable controllability of strawberry tokenisation " * 50
    chunks = enc.chunk(text, 20)
    assert all(" " in text[chunk.end - 1 : chunk.end + 1] for chunk in chunks)
    assert min(chunk.count for chunk in chunks[:-1]) >= 16


def test_a_heading_stays_with_a_paragraph_that_must_be_cut(enc):
    first = enc.chunk("Title\n\n" + "It rains. " * 50, 40)[0]
    assert first.text.startswith("Title\n\nIt rains. ")


def test_overlap_is_nearly_what_was_asked_and_begins_a_word(enc):
    text = " ".join([ARTICLES[0]] * 20)
    for before, after in pairwise(enc.chunk(text, 100, overlap=20)):
        assert 16 <= enc.count(text[after.start : before.end]) <= 20
        assert text[after.start - 1] == " "


def test_a_prefix_can_take_more_tokens_than_the_whole(enc):
    word = "ありがとうございます"
    assert enc.count(word) == 1 < enc.count(word[:-1])
    assert enc.truncate(word, 1) == enc.truncate(word + "。龜", 1) == word
    assert [chunk.text for chunk in enc.chunk(word * 3, 1)] == [word] * 3


def test_a_grapheme_is_cut_only_if_it_alone_is_too_long(enc):
    size = enc.count(FAMILY)
    assert enc.truncate("Hi" + FAMILY, size) == "Hi"
    assert [chunk.text for chunk in enc.chunk("Hi" + FAMILY, size)] == ["Hi", FAMILY]
    assert len(enc.chunk(FAMILY, size - 1)) == 2
    assert enc.count(enc.truncate("a " * 500 + "z" + "\u0316" * 9000, 1000)) > 995


def test_surrogate_pairs_are_characters(enc):
    text = f"a{FAMILY} 😀😀\ufffd b" * 9
    paired = text.translate({ord(c): split_in_two(c) for c in "👨👩👧👦😀"} | {0xFFFD: "\udc00"})
    for budget in range(3, 30):
        chunks = enc.chunk(paired, budget)
        assert "".join(chunk.text for chunk in chunks) == paired
        assert [enc.decode(enc.encode(chunk.text)) for chunk in chunks] == [
            chunk.text for chunk in enc.chunk(text, budget)
        ]
        head = enc.truncate(paired, budget)
        assert paired.startswith(head)
        assert enc.decode(enc.encode(head)) == enc.truncate(text, budget)


def split_in_two(char):
    high, low = divmod(ord(char) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def test_a_trained_vocabulary():
    toy = bpe.train(ARTICLES, 400)
    text = "\n\n".join(ARTICLES)
    assert 45 <= toy.count(toy.truncate(text, 50)) <= 50
    assert "".join(chunk.text for chunk in toy.chunk(text, 50)) == text


class Metered:
    """An encoding that adds up the characters that it is given."""

    def __init__(self, encoding):
        self.encoding, self.decode, self.read = encoding, encoding.decode, 0

    def _encode_to_view(self, text):
        self.read += len(text)
        return self.encoding._encode_to_view(text)

    def count(self, text):
        return len(self._encode_to_view(text))


@pytest.mark.parametrize("unit", ["It rains. ", "a", " ", "\n", "龜", "🇺🇸", "\u0316", FAMILY, "."])
def test_work_is_in_proportion(enc, unit):
    def read(function, length):
        meter = Metered(enc)
        function(meter, unit * (length // len(unit)), 50)
        return meter.read

    assert read(Encoding.truncate, 10**5) == read(Encoding.truncate, 10**6)
    assert read(Encoding.chunk, 80_000) < 12 * 80_000


def test_small_and_large_budgets(enc):
    assert enc.truncate("", 0) == enc.truncate("text", 0) == enc.truncate("龜", 1) == ""
    assert enc.chunk("", 1) == []
    assert enc.truncate("text", 10**30) == enc.chunk("text", 10**30)[0].text == "text"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda enc: enc.chunk("a 龜", 1), ValueError, "'龜' takes 2 tokens"),
        (lambda enc: enc.chunk("a", 0), ValueError, "max_tokens must be at least 1"),
        (lambda enc: enc.chunk("a", 5, overlap=5), ValueError, "less than max_tokens"),
        (lambda enc: enc.chunk("a", 5, overlap=-1), ValueError, "overlap must be at least 0"),
        (lambda enc: enc.chunk("a", 5, overlap=0.1), TypeError, "overlap must be an int"),
        (lambda enc: enc.chunk(b"a", 5), TypeError, "must be str"),
        (lambda enc: enc.truncate("a", -1), ValueError, "max_tokens must be at least 0"),
        (lambda enc: enc.truncate(None, 1), TypeError, "must be str"),
    ],
)
def test_bad_arguments(enc, call, error, message):
    with pytest.raises(error, match=message):
        call(enc)

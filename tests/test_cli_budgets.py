"""`bpe count`, `bpe truncate` and `bpe chunk`."""

import json
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import genai_prices
import pytest
import tiktoken
from cases import EXAMPLES
from click.testing import CliRunner

import bpe
from bpe import tally
from bpe.cli import main
from bpe.corpus import units

ARTICLES = "\r\n\r\n".join(entry["text"] for entry in EXAMPLES["udhr_article_1"]["texts"])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, text="", status=0):
    result = CliRunner().invoke(main, line.split(), input=text.encode(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def facts(line, text="", status=0):
    return json.loads(run(f"count --json {line}", text, status).stdout)


def tokens(count):
    return " a" * count


def chat(*messages):
    return json.dumps([{"role": role, "content": tokens(size)} for role, size in messages])


def test_published_counts():
    counts = EXAMPLES["o200k_base_counts"]
    assert bpe.get_encoding("o200k_base").count_batch(counts) == list(counts.values())
    assert {text: facts("", text)["total"]["tokens"] for text in counts} == counts


def test_published_cost():
    example = EXAMPLES["cost"]
    prices = "--price-in {input} --price-out {output}".format(**example["price_per_million"])
    line, text = f"{prices} --output-tokens {example['output_tokens']}", example["input_tokens"]
    assert facts(line, tokens(text))["cost"]["total"] == example["total"]
    assert f"cost: ${example['total']} (" in run(f"count {line}", tokens(text)).stdout


def test_published_window():
    example = EXAMPLES["window"]
    for index, size in enumerate(example["inputs"]):
        Path(f"{index}.txt").write_text(tokens(size))
    line = f". --window {example['size']}"
    assert facts(line)["window"]["left"] == example["left"]
    assert f"{example['left']:,} left" in run(f"count {line}").stdout
    assert facts(f"{line} --output-tokens {example['left']}")["window"]["fits"]
    assert facts(f"{line} --output-tokens {example['left'] + 1}", status=1)["window"]["left"] == -1


def test_published_resent_history():
    example = EXAMPLES["resent_history"]
    new, turns = example["new_tokens_per_turn"], example["turns"]
    replies = [("assistant", 200), ("user", new - 200)] * (turns - 1)
    for text in chat(("user", new), *replies), chat(*[("user", new)] * turns):
        result = facts("--chat", text)
        assert [turn["new"] for turn in result["turns"]] == [new] * turns
        assert result["total"]["history"] == example["billed_input_tokens"]
        bare = facts("--chat --message-overhead 0", text)
        assert bare["input_tokens"] == example["billed_input_tokens"]
        assert "estimate" in run("count --chat", text).stdout


def test_chat_bills_replies_and_fits_each_turn():
    text = chat(("system", 10), ("user", 20), ("assistant", 5), ("user", 1), ("assistant", 7))
    result = facts("--chat --price-in 1e6 --price-out 2e6 --window 63", text)
    assert [(turn["input"], turn["output"]) for turn in result["turns"]] == [(41, 5), (55, 7)]
    assert (result["cost"]["total"], result["window"]["left"]) == (96 + 2 * 12, 1)
    assert facts("--chat --output-tokens 100", text)["output_tokens"] == 200


def test_chat_counts_parts_names_and_tool_calls():
    call = {"id": "1", "function": {"name": tokens(1), "arguments": tokens(2)}}
    messages = [
        {"role": "user", "name": tokens(4), "content": [{"type": "text", "text": tokens(8)}] * 2},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": tokens(32)},
    ]
    Path("chat.json").write_text(json.dumps(messages), "utf-16")
    assert [turn["history"] for turn in facts("--chat chat.json")["turns"]] == [20, 55]


def test_the_table_has_each_file_and_a_total():
    Path("a\x1b.txt").write_text("The cat sat on the mat.")
    Path("b.jsonl").write_text('{"text": "unbelievable"}\n{"text": "London"}\n')
    Path("c.txt").touch()
    result = run("count a\x1b.txt b.jsonl c.txt")
    assert result.stdout.splitlines() == [
        "tokens  words  chars  chars/token  words/token",
        "     7      6     23         3.29         0.86  a\\x1b.txt",
        "     4      2     18         4.50         0.50  b.jsonl",
        "     0      0      0            -            -  c.txt",
        "    11      8     41         3.73         0.73  total",
    ]
    assert "o200k_base" in result.stderr


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_read_in_blocks_counts_as_a_whole(monkeypatch, charset):
    monkeypatch.setattr(units, "BLOCK_BYTES", 257)
    text = (ARTICLES + "<|endoftext|>" + "a,b;" * 99) * 30
    Path("a.txt").write_bytes(text.encode(charset))
    total = facts("a.txt")["total"]
    assert total["tokens"] == len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))
    assert (total["words"], total["characters"]) == (len(text.split()), len(text))


@pytest.mark.parametrize("limit", [0x80, 0x100, 0x3100])
def test_words_are_those_of_split(limit):
    spaces = [char for char in map(chr, range(limit)) if char.isspace()]
    alphabet = [*map(chr, range(limit)), *spaces * (limit // 50), *"😀" * (limit > 0x100)]
    text = "".join(random.Random(limit).choices(alphabet, k=300_000)) + " \0"
    assert tally.count_words(text) == len(text.split())


def test_memory_is_level():
    def peak(megabytes):
        Path("a.txt").write_text("It rains. " * 100_000 * megabytes)
        tracemalloc.start()
        assert facts("a.txt")["total"]["words"] == 200_000 * megabytes
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10) * 1.2 > peak(40)


def test_a_short_count_imports_nothing_heavy():
    run("count")  # so that the tables are cached
    command = [sys.executable, "-X", "importtime", "-m", "bpe", "count"]
    result = subprocess.run(command, input="Hi", capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"click", "numpy", "rich", "regex", "genai_prices"} == {"click"}


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-4", "text-embedding-3-small"])
def test_a_model_gives_tokenizer_and_prices(model):
    result = facts(f"--model {model} --output-tokens 100 --window 9000", ARTICLES)
    count = len(tiktoken.encoding_for_model(model).encode(ARTICLES))
    usage = genai_prices.Usage(input_tokens=count, output_tokens=100)
    listed = genai_prices.calc_price(usage, model, provider_id="openai")
    assert result["cost"]["total"] == float(listed.total_price) > 0


def test_options_override_the_model():
    listed = facts("--model gpt-4o --output-tokens 10", "Hi")
    result = facts("--model gpt-4o --output-tokens 10 --price-in 0", "Hi")
    assert listed["window"]["size"] == 128_000
    assert result["cost"]["total"] == listed["cost"]["output"] < listed["cost"]["total"]


def test_a_model_with_no_window_asks_for_one(monkeypatch):
    model = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), "gpt-4o").model
    monkeypatch.setattr(model, "context_window", None)
    assert "--window" in run("count --model gpt-4o", "Hi", 1).stderr
    assert facts("--model gpt-4o --window 5", "Hi")["window"]["left"] == 4


def test_without_the_prices_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert "genai-prices" in run("count --model gpt-4o", "Hi", 1).stderr
    assert facts("-m gpt-4o --price-in 1 --price-out 1 --window 5", "Hi")["cost"]["total"] == 1e-6


def test_a_missing_price_is_not_taken_for_free():
    assert facts("--price-in 1 --output-tokens 5", "Hi")["cost"]["output"] is None
    assert "not priced" in run("count --price-in 1 --output-tokens 5", "Hi").stdout


@pytest.mark.parametrize(
    ("line", "text", "status", "message"),
    [
        ("count --model claude-sonnet-4-5", "Hi", 1, "no published tokenizer"),
        ("count --model mine --vocab gpt2", "Hi", 1, "does not list 'mine'"),
        ("count --price-in nan", "", 2, "not a price"),
        ("count --price-in -1", "", 2, "not a price"),
        ("count --price-in 2,50", "", 2, "not a price"),
        ("count missing.txt", "", 1, "missing.txt"),
        ("count --chat", "Hi", 1, "standard input: not a JSON list"),
        ("count --chat", "[]", 1, "no message"),
        ("count --chat", '[{"role": "user", "text": "Hi"}]', 1, "needs `content`"),
        ("count --chat", '[{"role": "user", "content": [{"type": "image"}]}]', 1, "'image'"),
        ("chunk -n 1", "龜", 1, "standard input, document 0: the character '龜'"),
        ("chunk -n 5 --overlap 5", "", 2, "--overlap"),
        ("truncate -n 5 --input-format jsonl", '{"text": "a"}\n' * 2, 2, "--json"),
    ],
)
def test_errors(line, text, status, message):
    result = run(line, text, status)
    assert message in result.stderr.splitlines()[-1]
    assert not result.stdout


def test_truncate_prints_the_prefix_and_nothing_else():
    expected = bpe.get_encoding("cl100k_base").truncate(ARTICLES, 50)
    assert run("truncate -n 50 -v gpt-4", ARTICLES).stdout_bytes == expected.encode()
    assert run("truncate -n 999", ARTICLES).stdout_bytes == ARTICLES.encode()


def test_truncate_reads_no_further_than_it_must():
    Path("a.txt").write_bytes(b"It rains. " * 500_000 + b"\xff")
    assert run("truncate -n 3 a.txt").stdout == "It rains."


def test_truncate_several_documents():
    Path("a.jsonl").write_text('{"text": "It rains."}\n{"text": "No"}\n')
    lines = run("truncate -n 2 --json a.jsonl").stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"path": "a.jsonl", "document": 0, "count": 2, "truncated": True, "text": "It rains"},
        {"path": "a.jsonl", "document": 1, "count": 1, "truncated": False, "text": "No"},
    ]


def test_chunk_prints_the_librarys_chunks():
    text = ARTICLES + "\u2028\x9b"
    records = list(map(json.loads, run("chunk -n 30 --overlap 5", text).stdout.splitlines()))
    chunks = bpe.get_encoding("o200k_base").chunk(text, 30, overlap=5)
    assert [(r["chunk"], r["text"], r["start"], r["end"], r["count"]) for r in records] == [
        (index, c.text, c.start, c.end, c.count) for index, c in enumerate(chunks)
    ]

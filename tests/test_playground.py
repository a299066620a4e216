"""The playground's server, over real HTTP."""

import random
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import requests
from cases import EXAMPLES
from playground_server import COMMAND, playground, without_published

import bpe
from bpe.playground import lesson, tokens
from bpe.playground.server import MAX_REQUEST_BYTES

SENNRICH = EXAMPLES["sennrich"]
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabularies")
    for name in "given.json", "other.json":
        bpe.train(["aa aa"], 257).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with playground("-v", str(folder / "given.json")) as url:
        yield url


def send(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.request(method, url, timeout=60, **options)


def ask(url, path, status=200, **query):
    response = send("POST", f"{url}api/{path}", json=query)
    assert response.status_code == status, response.text
    return response.json()


def spelled(cell):
    return "".join(cell["runs"])


def test_ids_are_the_librarys(url, folder):
    [(text, ids)] = EXAMPLES["cl100k_base_ids"].items()
    assert ask(url, "tokens", vocab="cl100k_base", text=text)["ids"] == ids
    assert ask(url, "tokens", vocab=str(folder / "given.json"), text="aaa")["ids"] == [256, 97]
    assert ask(url, "tokens", vocab="gpt2", text="<|endoftext|>", special=True)["ids"] == [50256]


def test_merges_are_those_of_the_chosen_tokens_piece(url):
    query = {"vocab": "o200k_base", "text": "unbelievable cat"}
    ends = [ask(url, "merges", **query, token=token)[-1]["cells"] for token in (0, 2, 3)]
    word = ["un", "bel", "ievable"]
    assert [list(map(spelled, cells)) for cells in ends] == [word, word, ["·cat"]]
    assert "no token" in ask(url, "merges", 400, **query, token=4)["error"]


def test_sennrichs_example(url):
    corpus = "".join(f"{word} " * count for word, count in SENNRICH["word_counts"].items())
    start = ask(url, "training", corpus=corpus)
    assert len(start["alphabet"]) == SENNRICH["symbols_at_start"]
    assert start["totals"][0] == SENNRICH["tokens_at_start"]
    [first] = start["merges"]
    assert [spelled(first["left"]), spelled(first["right"])] == SENNRICH["first_merge"]
    assert first["count"] == SENNRICH["first_merge_count"]
    end = ask(url, "training", corpus=corpus, step=99, probe="lowest")
    assert end["step"] == SENNRICH["merges_until_every_word_is_one_token"]
    words = {spelled(*piece["cells"]): piece["count"] for piece in end["pieces"]}
    assert words == {f"{word}</w>": count for word, count in SENNRICH["word_counts"].items()}
    assert list(map(spelled, end["probe"][0]["cells"])) == ["low", "est</w>"]


def test_each_step_counts_as_a_vocabulary_trained_to_that_size(url):
    corpus = "aaaaa " + " ".join(entry["text"] for entry in EXAMPLES["udhr_article_1"]["texts"])
    totals = ask(url, "training", corpus=corpus, split="o200k")["totals"]
    trained = bpe.train([corpus], 256 + lesson.MAX_MERGES, min_frequency=1)
    for step in 0, 1, 40, lesson.MAX_MERGES:
        assert totals[step] == trained.shrink(256 + step).count(corpus)


def test_only_offered_vocabularies_can_be_named(url, folder):
    offer = send("GET", url + "api/vocabularies").json()
    assert offer["defaults"] == [str(folder / "given.json")]
    assert str(folder / "other.json") not in offer["names"]
    for name in str(folder / "other.json"), "gpt-4o", "":
        for path in "tokens", "merges":
            assert "not one of" in ask(url, path, 400, vocab=name, text="a")["error"]


def test_a_foreign_host_header_is_refused(url):
    for host, status in ("localhost:1", 200), ("foreign.invalid", 400), ("localhost.invalid", 400):
        headers = {"Host": host}
        assert send("GET", url, headers=headers).status_code == status
        query = {"vocab": "gpt2", "text": "a"}
        assert send("POST", url + "api/tokens", json=query, headers=headers).status_code == status


def test_what_another_sites_form_could_send_is_refused(url):
    body, headers = '{"vocab": "gpt2", "text": "a"}', {"Content-Type": "text/plain"}
    assert send("POST", url + "api/tokens", data=body, headers=headers).status_code == 415


def test_requests_have_a_size_limit(url):
    body = b'{"vocab": "gpt2", "text": "a"}'.ljust(MAX_REQUEST_BYTES)
    for data, status in (body, 200), (body + b" ", 413), (iter([body, b" "]), 413):
        assert send("POST", url + "api/tokens", data=data, headers=JSON).status_code == status


def test_answers_are_bounded(url):
    answer = ask(url, "tokens", vocab="gpt2", text=" a" * 50_000)
    assert (len(answer["ids"]), len(answer["lines"][0][1])) == (50_000, tokens.MAX_CELLS)
    assert "too long" in ask(url, "merges", 400, vocab="gpt2", text="a" * 50_000)["error"]
    word = "".join(random.Random(0).choices("abcdefghijklmnop", k=lesson.MAX_CORPUS_BYTES))
    answer = ask(url, "training", corpus=word, step=10**9)
    assert (answer["step"], answer["capped"]) == (lesson.MAX_MERGES, True)
    assert len(answer["pieces"][0]["cells"]) == lesson.MAX_TOKENS_SHOWN
    assert "is over" in ask(url, "training", 400, corpus=word + "a")["error"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"corpus": 1}',
        b'{"corpus": "\xff"}',
        b'{"corpus": "\\ud800"}',
        b'{"corpus": " "}',
        b'{"corpus": "a", "step": -1}',
        b'{"corpus": "a", "split": "(a+)+b"}',
    ],
)
def test_a_malformed_request_gets_a_reason(url, body):
    response = send("POST", url + "api/training", data=body, headers=JSON)
    assert response.status_code == 400
    assert response.json()["error"]


def test_only_the_page_is_served(url):
    assert "default-src 'self'" in send("GET", url).headers["Content-Security-Policy"]
    assert send("GET", url + "server.py").status_code == 404


def test_with_no_published_vocabulary(tmp_path):
    with playground(**without_published(tmp_path)) as url:
        assert send("GET", url + "api/vocabularies").json()["defaults"] == ["toy"]
        assert 0 < len(ask(url, "tokens", vocab="toy", text="import tokens")["ids"]) < 5
        assert "r50k_base.tiktoken" in ask(url, "tokens", 400, vocab="gpt2", text="a")["error"]


def test_a_busy_port(url):
    command = [*COMMAND, "--port", str(urlsplit(url).port)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "cannot listen on port" in line) == (1, True)


def test_missing_packages_are_named():
    program = "import sys; sys.modules['uvicorn'] = None; from bpe.cli import main; main()"
    command = [sys.executable, "-c", program, "playground"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "pip install starlette uvicorn" in line) == (1, True)

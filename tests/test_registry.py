"""Where `get_encoding` looks for a vocabulary, and how it downloads one."""

import http.server
import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import published
import pytest
from click.testing import CliRunner

import bpe
from bpe import downloads, registry
from bpe.cli import main

NAME = "r50k_base"
FILE = f"{NAME}.tiktoken"
HELLO = [31373, 995]


@pytest.fixture
def good():
    return (Path(os.environ["BPE_VOCAB_DIR"]) / FILE).read_bytes()


@pytest.fixture
def places(good, tmp_path, monkeypatch):
    """The three places to look, in order and all empty, in a process that has opened nothing."""
    monkeypatch.setattr(registry, "ENCODINGS", {})
    names = FILE, FILE, published.tiktoken_cache_name(NAME)
    variables = "BPE_VOCAB_DIR", "BPE_CACHE_DIR", "TIKTOKEN_CACHE_DIR"
    for variable in variables:
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    return [tmp_path / variable / name for variable, name in zip(variables, names, strict=True)]


@pytest.fixture
def server(good, places, monkeypatch):
    """A mirror on loopback, which sends `server.body` or, if that is None, stalls."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if server.body is None:
                finished.wait()
                return
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(good)))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    finished = threading.Event()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.requests = good, 200, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("BPE_VOCAB_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("BPE_OFFLINE")
        yield server
        finished.set()
        server.shutdown()


@pytest.mark.parametrize("index", range(3))
def test_any_place_will_do_and_damaged_copies_are_left_alone(index, good, places, server):
    for place in places:
        place.write_bytes(good if place is places[index] else good[:1000])
    assert bpe.get_encoding(NAME).encode("hello world") == HELLO
    assert not server.requests
    assert sorted(len(place.read_bytes()) for place in places) == [1000, 1000, len(good)]


def test_offline_the_error_says_what_was_tried_and_what_to_put_where(good, places):
    for place in places:
        place.write_bytes(good[:1003])
    with pytest.raises(OSError, match="BPE_OFFLINE") as caught:
        bpe.get_encoding(NAME)
    message = str(caught.value)
    tried = [message.index(f"{place} is damaged") for place in places]
    assert tried == sorted(tried)
    assert f"/encodings/{FILE} as {places[1]}" in message


def test_a_download_is_kept(good, places, server):
    assert bpe.get_encoding("gpt2").encode("hello world") == HELLO
    assert bpe.get_encoding(NAME).encode("hello world") == HELLO
    assert server.requests == [f"/{FILE}"]
    assert places[1].read_bytes() == good


def test_a_download_does_not_replace_the_users_file(places, server):
    places[1].write_bytes(b"mine")
    assert bpe.get_encoding(NAME).encode("hello world") == HELLO
    assert places[1].read_bytes() == b"mine"


def test_a_cache_that_cannot_be_written(places, server, monkeypatch):
    places[1].touch()  # a folder under a file stops even root
    monkeypatch.setenv("BPE_CACHE_DIR", str(places[1] / "cache"))
    assert bpe.get_encoding(NAME).encode("hello world") == HELLO


@pytest.mark.parametrize("fault", ["wrong", "cut", "missing", "stalled"])
def test_a_failed_download_leaves_nothing(fault, good, places, server, monkeypatch):
    server.body = {"wrong": good[::-1], "cut": good[:99], "missing": good, "stalled": None}[fault]
    server.status = 404 if fault == "missing" else 200
    if fault == "stalled":
        monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(ValueError if fault == "wrong" else OSError, match=f"cannot get {FILE}"):
        bpe.get_encoding(NAME)
    assert not list(places[1].parent.iterdir())


def test_processes_that_download_at_once(good, places, server):
    program = f"import bpe; assert bpe.get_encoding({NAME!r}).encode('hello world') == {HELLO}"
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert places[1].read_bytes() == good
    assert sorted(path.name for path in places[1].parent.iterdir()) == [FILE, "tables"]


def test_fetch_fills_a_folder_for_offline_use(good, places, server, tmp_path):
    folder = tmp_path / "new" / "vocab"
    result = CliRunner().invoke(main, ["fetch", "gpt2", "davinci", "-o", str(folder)])
    assert (result.exit_code, result.stdout) == (0, f"{folder / FILE}\n")
    assert (folder / FILE).read_bytes() == good

    shutil.copy(__file__, folder / FILE)
    result = CliRunner().invoke(main, ["fetch", "gpt2", "-o", str(folder)])
    assert (result.exit_code, "move it away" in result.stderr) == (1, True)
    assert (folder / FILE).read_bytes() == Path(__file__).read_bytes()


def test_a_published_encoding_is_opened_once_and_pickles_as_its_name():
    enc = bpe.get_encoding(NAME)
    assert bpe.encoding_for_model("davinci") is enc
    assert pickle.loads(pickle.dumps(enc)) is enc


def test_cached_tables_open_without_heavy_imports():
    bpe.get_encoding(NAME)
    program = (
        "import sys; before = set(sys.modules); import bpe;"
        f"bpe.get_encoding({NAME!r}).encode('hi'); print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "re", "typing", "hashlib", "bpe.vocabulary"} & set(imported)


def test_tiktoken_plugins_are_found(tmp_path, monkeypatch):
    (tmp_path / "tiktoken_ext").mkdir()
    (tmp_path / "tiktoken_ext" / "toy_plugin.py").write_text(
        "ENCODING_CONSTRUCTORS = {'toy': lambda: dict("
        "name='toy', pat_str='a+', mergeable_ranks={b'a': 7}, special_tokens={})}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "ENCODINGS", {})
    assert bpe.list_encoding_names()[-1] == "toy"
    assert bpe.get_encoding("toy").encode("aa") == [7, 7]

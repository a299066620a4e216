"""`bpe.show`, and the commands show, compare and inspect."""

import ast
import codecs
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import published
import pytest
from cases import EXAMPLES
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import bpe
from bpe.cli import main
from bpe.terminal import printable, quote

HOSTILE = "\x1b[31m\x1b]0;x\x07\r\x00\x7f\x9b\u202e\u2066\u2028<script>&lt;\"'"
ACTIVE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
UDHR = EXAMPLES["udhr_article_1"]["texts"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


def run(*arguments, input=None, fails=False):
    result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_printable_escapes_what_a_terminal_obeys_and_keeps_joiners():
    assert printable("a\x1b\n\x85\u202e\udcff") == r"a\x1b\n\u0085\u202e\xff"
    assert printable("👨‍👩‍👧 می‌روم é") == "👨‍👩‍👧 می‌روم é"


def test_quote_tells_bytes_from_characters():
    tokens = [b" a", b"\xe4\xb8", "\xa0".encode(), b"\xa0", b"'s", rb"\udc80"]
    quoted = ["' a'", r"'\xe4\xb8'", r"'\u00a0'", r"'\xa0'", '"\'s"', r"'\\udc80'"]
    assert list(map(quote, tokens)) == quoted


@given(st.text())
def test_a_quoted_text_reads_back(text):
    assert ast.literal_eval(quote(text.encode())) == text


def test_show_puts_ids_under_tokens():
    assert run("show", "-v", "cl100k_base", input="I am learning\n\tbackend").splitlines() == [
        "I  ·am  ·learning ↵",
        "40 1097 6975      198",
        "⇥   backend",
        "197 21615",
        "6 tokens, 22 characters",
    ]


def test_a_character_of_several_tokens_is_shown_once():
    above, below, _ = run("show", "-t", "龜鬱籲").splitlines()
    assert above.split() == ["龜", "鬱", "籲"]
    ids = bpe.get_encoding("o200k_base").encode("龜鬱籲")
    assert list(map(int, re.split(r"[ +]+", below))) == ids


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufffd"), max_size=30))
def test_cells_hold_every_id_and_whole_characters(text):
    encoding = bpe.get_encoding("gpt2")
    view = bpe.show(encoding, text, explain=True)
    assert [id_ for cell in view.cells for id_ in cell.ids] == encoding.encode_ordinary(text)
    assert "".join(encoding.decode(cell.ids, "strict") for cell in view.cells) == text
    assert "\ufffd" not in str(view) + view.html()
    assert not ACTIVE.search(str(view) + view.html())


def test_rows_fit_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    *rows, _ = run("show", "-t", UDHR[0]["text"]).splitlines()
    assert 20 < max(map(len, rows)) <= 30
    assert "".join(rows[::2]).replace(" ", "").replace("·", " ") == UDHR[0]["text"]


def test_colour_alternates_and_adds_nothing_else():
    coloured = run("show", "--color", "-t", "The cat sat")
    assert len(set(re.findall(r"\x1b\[48;5;\d+m", coloured))) == 3
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == run("show", "-t", "The cat sat")


@pytest.mark.parametrize("command", [["show"], ["show", "--explain"], ["compare"]])
def test_control_characters_never_reach_the_terminal(command, tmp_path):
    path = tmp_path / "\x1b[2J\u202e.txt"
    path.write_text(HOSTILE, "utf-8")
    output = run(*command, path.name, "-t", HOSTILE)
    assert r"\x1b[2J\u202e.txt" in output
    assert not ACTIVE.search(output)


def test_explain_lists_pieces_and_merges():
    lines = run("show", "-v", "gpt2", "--explain", "-t", "a the").splitlines()
    assert "2 pieces: a ·the" in lines
    assert [" ".join(line.split()) for line in lines[-5:]] == [
        "bytes · t h e",
        "merge 1 ·t h e",
        "merge 3 ·t he",
        "merge 7 ·the",
        "ids 262",
    ]


def test_show_as_json_with_and_without_special_tokens():
    arguments = "show", "-v", "gpt2", "--json", "--explain", "-t", " the<|endoftext|>"
    assert 50256 not in json.loads(run(*arguments))["ids"]
    record = json.loads(run(*arguments, "--allow-special"))
    assert record["tokens"] == [
        {"text": " the", "ids": [262]},
        {"text": "<|endoftext|>", "ids": [50256]},
    ]
    assert record["pieces"][0]["steps"][-1] == {"kind": "merge", "merge": 7, "hex": ["20746865"]}


def test_the_page_holds_text_as_text(tmp_path):
    encoding = bpe.train({"<script>": 9}, 263)
    encoding.save("<b>.json")
    texts = "-t", "<script>", "-t", "<img src=x>"
    run("show", "-v", "<b>.json", "--explain", "--html", "out.html", *texts)
    page = Page((tmp_path / "out.html").read_text("utf-8"))
    assert not page.tags & {"script", "img", "b"}
    assert "<img src=x>" in page.text


def test_a_notebook_gets_the_rendering_of_the_page():
    ranks = {**{bytes([byte]): byte for byte in range(256)}, b"<script>": 256}
    encoding = bpe.Encoding("tags", pat_str=r"\S+", mergeable_ranks=ranks, special_tokens={})
    page = Page(bpe.show(encoding, "<script>")._repr_html_())
    assert "script" not in page.tags
    assert "<script>256" in page.text
    view = bpe.show(bpe.get_encoding("gpt2"), "hi there")
    assert view.html() in view._repr_html_()
    assert view.html() in run("show", "-v", "gpt2", "--html", "-", "-t", "hi there")


def test_a_limit_is_owned_up_to():
    view = bpe.show(bpe.get_encoding("gpt2"), "a b c d e", limit=2)
    assert str(view).splitlines()[-1] == "5 tokens, 9 characters (3 tokens not shown)"


@pytest.mark.parametrize("command", ["show", "compare"])
def test_files_as_people_save_them(command, tmp_path):
    outputs = set()
    for data in "é\n".encode(), codecs.BOM_UTF8 + "é\n".encode(), "é\n".encode("utf-16"):
        (tmp_path / "É.TXT").write_bytes(data)
        outputs.add(run(command, "É.TXT"))
    assert len(outputs) == 1


def test_a_typed_text_in_the_c_locale():
    variables = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "bpe", "show", "-t", "é 龜"]
    output = subprocess.run(command, env=variables, capture_output=True, check=True).stdout
    assert output.decode() == run("show", "-t", "é 龜")


def test_train_shows_its_text_in_the_same_way():
    output = run("train", "-n", "258", "-o", "toy.json", "--show", "aab c", input="aab aab aab")
    assert output.endswith(run("show", "-v", "toy.json", "-t", "aab c"))


def test_compare_reproduces_the_five_languages(tmp_path):
    lines = [json.dumps({"text": entry["text"]}) for entry in UDHR]
    (tmp_path / "udhr.jsonl").write_text("\n".join(lines))
    arguments = "compare", "-v", "o200k_base", "-v", "cl100k_base", "udhr.jsonl"
    rows = json.loads(run(*arguments, "--each", "--json"))
    table = run(*arguments, "--each").splitlines()[2:]
    for entry, row, line in zip(UDHR, rows, table, strict=True):
        size = len(entry["text"].encode())
        for column, name in enumerate(["o200k_base", "cl100k_base"], 1):
            count, density, multiple = entry[name], size / entry[name], entry[name] / 33
            expected = {"tokens": count, "bytes_per_token": density, "multiple": multiple}
            assert row["vocabularies"][name] == expected
            assert (
                line.split("│")[column].split() == f"{count} {density:.2f} {multiple:.2f}".split()
            )
    [whole] = json.loads(run(*arguments, "--json"))
    assert whole["vocabularies"]["o200k_base"]["tokens"] == sum(e["o200k_base"] for e in UDHR)


def test_compare_with_an_empty_first_text():
    assert run("compare", "-t", "", "-t", "a").splitlines()[-1].split()[2:5] == ["1", "1.00", "-"]


def test_compare_gives_the_pattern_to_rank_files_only():
    bpe.train(["aa aa"], 257).save("toy.tiktoken")
    arguments = "-v", "toy.tiktoken", "-v", "gpt2", "--pattern", "o200k", "-t", "aaaa", "--json"
    [row] = json.loads(run("compare", *arguments))
    assert row["vocabularies"]["toy.tiktoken"]["tokens"] == 2


def listed(*arguments):
    return json.loads(run("inspect", *arguments, "--json"))


def test_inspect_describes_a_vocabulary():
    facts = listed("cl100k_base")
    counts = [facts[key] for key in ("n_vocab", "bytes", "merges", "special_tokens", "unused_ids")]
    assert counts == [100277, 256, 100000, 5, 16]
    overview = run("inspect", "-v", "gpt2")
    assert "merge 1: ' ' + 't'" in overview
    assert "merge 50,000: ' g' + 'azed'" in overview


def test_inspect_lists_and_searches():
    bpe.train({"low": 5, "Lower": 2, "é": 3}, 263, special_tokens=["<s>"]).save("toy.json")

    def texts(*arguments):
        return [entry["text"] for entry in listed("toy.json", *arguments)]

    assert texts("--merges") == ["ow", "low", "é", "Low", "er", "Lower"]
    assert texts("--search", "Low") == ["Low", "Lower"]
    assert texts("--search", "LOW", "-i", "--limit", "2") == ["low", "Low"]
    assert texts("--search", ".") == ["."]
    assert texts("--regex", "^.ow$") == ["low", "Low"]
    assert texts("--longest", "-n", "1") == ["Lower"]
    assert texts("--special") == ["<s>"]
    assert texts("--id", "97-98", "--id", "255") == ["a", "b", None]
    assert texts("--search", "absent") == []
    assert listed("toy.json", "-s", "é")[0]["pair"] == ["c3", "a9"]
    everything = run("inspect", "toy.json", "--tokens")
    assert len(everything.splitlines()) == 263
    assert not ACTIVE.search(everything)


def test_inspect_lists_merges_in_their_own_order():
    path = published.hub_file("roberta")
    merges = listed(str(path), "--merges", "-n", "50")
    pairs = [tuple(map(bytes.fromhex, entry["pair"])) for entry in merges]
    assert pairs == bpe.load(path).merges[:50]
    assert [entry["id"] for entry in merges] != sorted(entry["id"] for entry in merges)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show hello", "use --text"),
        ("show -t \udcff", "not valid UTF-8"),
        ("show a.txt --html a.txt", "overwrite an input"),
        ("show a.txt --html out.html --json", "choose one"),
        ("show a.txt bad.txt --html out.html", "bad.txt"),
        ("compare a.txt -v gpt2 --pattern gpt2", "rank files"),
        ("compare a.txt -v nothing", "not a file"),
        ("inspect gpt2 --regex (", "not a regex"),
        ("inspect gpt2 --id 9-3", "range"),
        ("inspect gpt2 -v gpt2", "once"),
    ],
)
def test_bad_input(arguments, cause, tmp_path):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "bad.txt").write_bytes(b"a\xff")
    assert cause in run(*arguments.split(), fails=True).splitlines()[-1]
    assert sorted(os.listdir()) == ["a.txt", "bad.txt"]
    assert (tmp_path / "a.txt").read_text() == "a"

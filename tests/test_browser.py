"""The playground and the pages of `bpe show`, in Chromium. Run with `-m browser`.

With BPE_SCREENSHOTS set to a folder, the layout tests leave their screenshots there.
"""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from cases import EXAMPLES
from playground_server import playground, without_published

import bpe
from bpe import render

pytestmark = pytest.mark.browser

SENNRICH = EXAMPLES["sennrich"]
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;"


def expect(subject):
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    return expect(subject)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def url():
    with playground("-v", "o200k_base", "-v", "cl100k_base") as url:
        yield url


@pytest.fixture
def page(browser):
    """A page that must raise no error, open no dialog and ask nothing of another host."""
    page = browser.new_page(viewport={"width": 1100, "height": 700})
    problems = []

    def check(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    page.route("**/*", check)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Policy" in message.text and problems.append(message.text))
    yield page
    page.context.close()
    assert not problems


def ids_in(page, side):
    labels = page.locator(f"#{side} .lines small").all_text_contents()
    return [int(id_) for label in labels for id_ in label.split("+")]


def test_typing_shows_tokens_side_by_side(page, url):
    page.goto(url)
    for entry in EXAMPLES["udhr_article_1"]["texts"]:
        page.fill("#text", entry["text"])
        for side, name in ("left", "o200k_base"), ("right", "cl100k_base"):
            expect(page.locator(f"#{side} .count")).to_have_text(str(entry[name]))
            assert ids_in(page, side) == bpe.get_encoding(name).encode(entry["text"])
        assert "\ufffd" not in page.inner_text("#panes")


def test_fast_typing_ends_on_the_last_text(page, url):
    page.goto(url + "#text=")
    expect(page.locator("#left .count")).to_have_text("0")
    page.locator("#text").press_sequentially("The cat sat on the mat.")
    words = ["The", "·cat", "·sat", "·on", "·the", "·mat", "."]
    expect(page.locator("#left .lines bdi")).to_have_text(words)


def test_a_token_shows_its_merges_by_mouse_and_keyboard(page, url):
    page.goto(url + "#text=unbelievable+cat")
    last_step = page.locator("#left .merges tr:last-child bdi")
    page.click("#left [data-token='2'] .bpe-box")
    expect(last_step).to_have_text(["un", "bel", "ievable"])
    page.keyboard.press("ArrowRight")
    expect(last_step).to_have_text(["·cat"])


def test_copying_ids(page, url):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    [(text, ids)] = EXAMPLES["cl100k_base_ids"].items()
    page.goto(f"{url}#{urlencode({'text': text})}")
    expect(page.locator("#right .count")).to_have_text(str(len(ids)))
    page.click("#right .copy")
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == ids


def test_the_link_keeps_text_and_choices(page, url):
    text = "a & b = #1 + 50% 龜\n<|endoftext|>"
    page.goto(url)
    page.select_option("[name=left]", "gpt2")
    page.select_option("[name=right]", "")
    page.fill("#text", text)
    page.check("[name=special]")
    page.get_by_text("Train", exact=True).click()
    page.click("#next")
    expect(page).to_have_url(re.compile("step=1"))
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#made")).to_have_text("1 of 15")
    page.get_by_text("Tokenize", exact=True).click()
    expect(page.locator("#text")).to_have_value(text)
    expect(page.locator("#left .count")).to_be_visible()
    assert ids_in(page, "left") == bpe.get_encoding("gpt2").encode(text, allowed_special="all")
    expect(page.locator("#right .result")).to_be_hidden()


def test_stepping_through_sennrichs_example(page, url):
    page.goto(url + "#tab=train")
    expect(page.locator("#symbols")).to_have_text(str(SENNRICH["symbols_at_start"]))
    expect(page.locator("#total")).to_have_text(str(SENNRICH["tokens_at_start"]))
    expect(page.locator("#upcoming bdi")).to_have_text([*SENNRICH["first_merge"], "es"])
    expect(page.locator("#upcoming")).to_contain_text(f"{SENNRICH['first_merge_count']} times")
    expect(page.locator("#back")).to_be_disabled()
    last = SENNRICH["merges_until_every_word_is_one_token"]
    for step in range(1, last + 1):
        page.click("#next")
        expect(page.locator("#symbols")).to_have_text(str(SENNRICH["symbols_at_start"] + step))
    words = ["newest</w>", "low</w>", "widest</w>", "lower</w>"]
    expect(page.locator("#pieces bdi")).to_have_text(words)
    expect(page.locator("#next")).to_be_disabled()
    page.click("#back")
    expect(page.locator("#made")).to_have_text(f"{last - 1} of {last}")


def test_playing_a_pasted_corpus(page, url):
    page.goto(url + "#tab=train&step=9")
    expect(page.locator("#made")).to_have_text("9 of 15")
    page.fill("#corpus", "ab ab")
    expect(page.locator("#made")).to_have_text("0 of 2")
    page.click("#play")
    expect(page.locator("#pieces bdi")).to_have_text(["ab</w>"])
    expect(page.locator("#play")).to_have_text("Play")
    page.fill("#corpus", "")
    expect(page.locator("#train-tab .error")).to_contain_text("empty")


def test_text_is_never_markup(page, url):
    page.goto(f"{url}#{urlencode({'text': MARKUP, 'right': MARKUP, 'corpus': MARKUP})}")
    expect(page.locator("#right .error")).to_contain_text(MARKUP)
    expect(page.locator("#left .count")).to_be_visible()
    assert "".join(page.locator("#left bdi").all_text_contents()) == MARKUP.replace(" ", "·")
    page.goto(f"{url}#{urlencode({'tab': 'train', 'corpus': MARKUP, 'step': 300})}")
    expect(page.locator("#pieces bdi")).to_have_text([f"{word}</w>" for word in MARKUP.split()])
    assert page.locator("body img, body script").count() == 0


def test_too_much_text_is_reported_and_then_forgotten(page, url):
    page.goto(url)
    page.fill("#text", "word " * 54_000)
    expect(page.locator("#left .error")).to_contain_text("256 KB")
    page.fill("#text", "London")
    expect(page.locator("#left .count")).to_have_text("1")
    expect(page.locator("#left .error")).to_be_hidden()


def test_with_no_published_vocabulary(page, tmp_path):
    with playground(**without_published(tmp_path)) as url:
        page.goto(url)
        expect(page.locator("#left .bpe-box").first).to_be_visible()
        page.select_option("[name=right]", "o200k_base")
        expect(page.locator("#right .error")).to_contain_text("o200k_base.tiktoken")
    page.fill("#text", "anyone there?")
    expect(page.locator("#left .error")).to_contain_text("does not answer")


def test_the_page_of_show_reads_in_each_scripts_direction(page):
    view = bpe.show(bpe.get_encoding("o200k_base"), " جميع الناس hello world")
    page.set_content(render.page("directions", [("", view)]))
    boxes = page.locator(".bpe-box").all()
    first, second, hello, world = (box.bounding_box()["x"] for box in boxes)
    assert hello < world < second < first
    colours = {box.evaluate("box => getComputedStyle(box).backgroundColor") for box in boxes}
    assert len(colours) == 4


@pytest.mark.parametrize(("width", "scheme"), [(340, "dark"), (1280, "light")])
def test_nothing_overflows(page, url, width, scheme):
    def check(name):
        if folder := os.environ.get("BPE_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.goto(url)
    for sample in "Hindi", "Arabic", "Chinese", "Emoji":
        page.get_by_role("button", name=sample).click()
        characters = str(len(page.input_value("#text")))
        expect(page.locator(".characters")).to_have_text([characters, characters])
        check(sample)
    corpus = " ".join(entry["text"] for entry in EXAMPLES["udhr_article_1"]["texts"])
    page.goto(f"{url}#{urlencode({'tab': 'train', 'corpus': corpus + '=' * 500, 'step': 200})}")
    expect(page.locator("#made")).to_have_text("200 of 300")
    check("training")

"""The examples in the README and docs/ run, and print what they show.

A `python` block is run, with the page's earlier blocks before it; a `py` block is a sketch.
In a `console` block, each command after `$` must print the lines below it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", PAGES[page])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "page.py"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        example.split("\n", 1)
        for page in PAGES
        for block in blocks(page, "console")
        for example in re.split(r"(?m)^\$ ", block)[1:]
    ],
    ids=lambda text: text[:20],
)
def test_console_examples(command, shown, tmp_path):
    script = f'bpe() {{ "$PYTHON" -m bpe "$@"; }}; {command}'
    environment = os.environ | {"PYTHON": sys.executable}
    printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, env=environment)
    assert printed.decode().splitlines() == shown.splitlines()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", PAGES[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]

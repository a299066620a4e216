"""Imports point one way, through the layers that CONTRIBUTING.md lists."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def layers():
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition("## Checks")[0]
    rows = [line.split("|")[2] for line in text.splitlines() if line.startswith("| ")]
    return {
        "_" if name.startswith("_") else name: number
        for number, row in enumerate(rows)
        for name in re.findall(r"`(\w+)", row)
    }


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "bpe":
            names = [f"{node.module}.{alias.name}".split(".")[1] for alias in node.names]
            yield from (name for name in names if name != "__version__")


def test_imports_point_one_way():
    layer = layers()
    wrong = [
        (str(path), name)
        for path in (ROOT / "bpe").rglob("*.py")
        if not (home := path.relative_to(ROOT / "bpe").parts[0].removesuffix(".py")).startswith("_")
        for name in imported(ast.parse(path.read_bytes()))
        if layer["_" if name.startswith("_") else name] > layer[home]
    ]
    assert wrong == []


def test_compiled_modules_import_no_python_layer():
    sources = "\n".join(path.read_text("utf-8") for path in (ROOT / "bpe").glob("*.pyx"))
    modules = set(re.findall(r"(?m)^\s*(?:from|import) (?:bpe)?\.(\w+)", sources))
    assert modules
    assert [name for name in modules if not name.startswith("_")] == []

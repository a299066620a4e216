import codecs

import pytest

from bpe.text import decode_blocks, decode_text

TEXT = "naïve 世界 🙂\r\n\ufeffend"


def bytewise(data):
    return [data[i : i + 1] for i in range(len(data))]


@pytest.mark.parametrize("charset", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_wins_and_is_dropped(charset):
    data = f"\ufeff{TEXT}".encode(charset)
    assert decode_text(data, "f", "latin-1") == TEXT
    assert "".join(decode_blocks(bytewise(data), "f")) == TEXT


@pytest.mark.parametrize("charset", ["gb18030", "utf-16", "utf-32", "utf-32-be", "utf-8-sig"])
def test_any_python_charset(charset):
    assert decode_text(TEXT.encode(charset), "f", charset) == TEXT


def test_a_mark_in_the_middle_of_a_source_is_text():
    assert list(decode_blocks([codecs.BOM_UTF8 + b"a"], "f", offset=10)) == ["\ufeffa"]


@pytest.mark.parametrize(
    ("data", "offset"),
    [
        (b"ab\xffcd", 2),
        (b"\x80", 0),
        (codecs.BOM_UTF8 + b"ab\xff", 5),
        ("é世".encode()[:-1], 2),
        ("é世".encode()[:-1] + b"xyz", 2),
        ("\ufeffab".encode("utf-16-le") + b"c", 6),
    ],
)
def test_errors_name_the_source_and_the_offset(data, offset):
    for blocks in [data], bytewise(data):
        with pytest.raises(ValueError, match=rf"^notes\.txt: .* at byte offset {offset} "):
            list(decode_blocks(blocks, "notes.txt"))


@pytest.mark.parametrize("charset", ["klingon", "hex"])
def test_unknown_charset(charset):
    with pytest.raises(ValueError, match=f"unknown charset '{charset}'"):
        decode_text(b"", "f", charset)

"""Facts about published rank files: their hashes, and the pattern and special tokens of each."""

from __future__ import annotations

PUBLISHER = "https://openaipublic.blob.core.windows.net/encodings"

# The SHA-256 of each rank file. Meta's are recognised when loaded, and never downloaded.
SHA256 = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "llama3": "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
    "llama4": "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
}

# The rank file of each encoding. An encoding's name is also the name of its pattern.
RANK_FILES = {
    "gpt2": "r50k_base",
    "r50k_base": "r50k_base",
    "p50k_base": "p50k_base",
    "p50k_edit": "p50k_base",
    "cl100k_base": "cl100k_base",
    "o200k_base": "o200k_base",
    "o200k_harmony": "o200k_base",
}

_INFILL = "fim_prefix fim_middle fim_suffix"


def special_tokens_of(name: str) -> dict[str, int]:
    """Return the special tokens of an encoding or a rank file."""
    match name:
        case "gpt2" | "r50k_base" | "p50k_base":
            return _run(50256, "endoftext")
        case "p50k_edit":
            return _run(50256, "endoftext") | _run(50281, _INFILL)
        case "cl100k_base":
            return _run(100257, "endoftext", _INFILL) | _run(100276, "endofprompt")
        case "o200k_base":
            return _run(199999, "endoftext") | _run(200018, "endofprompt")
        case "o200k_harmony":
            return special_tokens_of("o200k_base") | _run(
                199998,
                "startoftext endoftext reserved_200000 reserved_200001 return constrain",
                "reserved_200004 channel start end message",
                _numbered("reserved", 200009, 200011),
                "call",
                _numbered("reserved", 200013, 201087),
            )
        case "llama3":
            return _run(
                128000,
                "begin_of_text end_of_text",
                _numbered("reserved_special_token", 0, 1),
                "finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id",
                "python_tag image",
                _numbered("reserved_special_token", 2, 245),
            )
        case "llama4":
            return _run(
                200000,
                f"begin_of_text end_of_text {_INFILL} header_start header_end eom eot step",
                _numbered("text_post_train_reserved_special_token", 0, 5),
                "python_start python_end finetune_right_pad",
                _numbered("text_post_train_reserved_special_token", 8, 68),
                "image_start image_end",
                _numbered("vision_reserved_special_token", 0, 1),
                "tile_x_separator tile_y_separator",
                _numbered("vision_reserved_special_token", 2, 5),
                "image vision_reserved_special_token_6 patch",
                _numbered("vision_reserved_special_token", 7, 1047),
                _numbered("reasoning_reserved_special_token", 0, 7),
                "reasoning_thinking_start reasoning_thinking_end",
                _numbered("reserved_special_token", 0, 903),
            )
    raise KeyError(name)


def _run(first_id: int, *words: str) -> dict[str, int]:
    return {f"<|{word}|>": id_ for id_, word in enumerate(" ".join(words).split(), first_id)}


def _numbered(stem: str, first: int, last: int) -> str:
    return " ".join(f"{stem}_{number}" for number in range(first, last + 1))

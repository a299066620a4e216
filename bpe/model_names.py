"""Which encoding each of OpenAI's models uses."""

from __future__ import annotations


def _table(**models: str) -> dict[str, str]:
    return {model: encoding for encoding, names in models.items() for model in names.split()}


MODEL_TO_ENCODING = _table(
    o200k_base="o1 o3 o4-mini gpt-5 gpt-4.1 gpt-4o",
    cl100k_base="""
        gpt-4 gpt-3.5-turbo gpt-3.5 gpt-35-turbo davinci-002 babbage-002
        text-embedding-ada-002 text-embedding-3-small text-embedding-3-large
    """,
    p50k_base="""
        text-davinci-003 text-davinci-002 code-davinci-002 code-davinci-001
        code-cushman-002 code-cushman-001 davinci-codex cushman-codex
    """,
    p50k_edit="text-davinci-edit-001 code-davinci-edit-001",
    r50k_base="""
        davinci text-davinci-001 text-similarity-davinci-001 text-search-davinci-doc-001
        curie text-curie-001 text-similarity-curie-001 text-search-curie-doc-001
        babbage text-babbage-001 text-similarity-babbage-001 text-search-babbage-doc-001
        ada text-ada-001 text-similarity-ada-001 text-search-ada-doc-001
        code-search-babbage-code-001 code-search-ada-code-001
    """,
    gpt2="gpt2 gpt-2",
)

# The first prefix that fits decides, so "ft:gpt-4o" comes before "ft:gpt-4".
MODEL_PREFIX_TO_ENCODING = _table(
    o200k_base="o1- o3- o4-mini- gpt-5 gpt-4.5- gpt-4.1- chatgpt-4o- gpt-4o- ft:gpt-4o",
    o200k_harmony="gpt-oss-",
    cl100k_base="""
        gpt-4- gpt-3.5-turbo- gpt-35-turbo- ft:gpt-4 ft:gpt-3.5-turbo ft:davinci-002 ft:babbage-002
    """,
)


def encoding_name_for_model(model_name: str) -> str:
    """Return the name of a model's encoding; raise `KeyError` for an unknown model."""
    if model_name in MODEL_TO_ENCODING:
        return MODEL_TO_ENCODING[model_name]
    for prefix, name in MODEL_PREFIX_TO_ENCODING.items():
        if model_name.startswith(prefix):
            return name
    raise KeyError(f"unknown model {model_name!r}: give its encoding's name to get_encoding")

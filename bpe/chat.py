"""The tokens of a conversation, whose history is sent again with every turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from bpe.costs import Request


class Part(msgspec.Struct):
    type: Literal["text", "input_text", "output_text"]  # a tokenizer cannot count an image
    text: str


class Call(msgspec.Struct):
    name: str
    arguments: str | dict[str, Any] = ""


class ToolCall(msgspec.Struct):
    function: Call


class Message(msgspec.Struct):
    """A message in the form of OpenAI's chat API."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | msgspec.UnsetType | None = msgspec.UNSET
    name: str | None = None
    tool_calls: list[ToolCall] | None = None
    function_call: Call | None = None

    def __post_init__(self) -> None:
        if self.content is msgspec.UNSET and not (self.tool_calls or self.function_call):
            raise ValueError("a message needs `content`")

    def texts(self) -> Iterator[str]:
        if isinstance(self.content, list):
            yield from (part.text for part in self.content)
        yield from filter(None, [self.name, isinstance(self.content, str) and self.content])
        calls = [self.function_call, *(call.function for call in self.tool_calls or ())]
        for call in filter(None, calls):
            yield call.name
            arguments = call.arguments
            yield arguments if isinstance(arguments, str) else _as_json(arguments)


class Turn(NamedTuple):
    """One request, in tokens.

    Attributes:
        new: Text that no earlier request has sent, including the last reply.
        history: All the text sent, old and new.
        overhead: An estimate of the roles and markers around the messages.
        output: The reply.
    """

    new: int
    history: int
    overhead: int
    output: int

    @property
    def request(self) -> Request:
        return Request(self.history + self.overhead, self.output)


def read_messages(text: str, source: str) -> list[Message]:
    """Parse a JSON list of messages. A `ValueError` names `source` and the place of the fault."""
    try:
        messages = msgspec.json.decode(text, type=list[Message])
    except msgspec.DecodeError as error:
        raise ValueError(f"{source}: not a JSON list of text messages: {error}") from None
    if all(message.role == "assistant" for message in messages):
        raise ValueError(f"{source}: there is no message to send")
    return messages


def turns(messages: list[Message], count: Callable[[str], int], overhead: int) -> Iterator[Turn]:
    """Yield the request behind each reply, and one for any messages after the last reply.

    If there are no replies at all, each user message is a request.
    """
    roles = [message.role for message in messages]
    sizes = [sum(map(count, message.texts())) for message in messages]
    has_replies = "assistant" in roles
    history = sent = 0
    for index, (role, size) in enumerate(zip(roles, sizes, strict=True), 1):
        history += size
        is_last = index == len(roles)
        is_answered = not is_last and roles[index] == "assistant"
        is_sent = (is_last and role != "assistant") or (role == "user" and not has_replies)
        if is_answered or is_sent:
            # The request also opens the reply, which takes all of a message's markers but the last.
            markers = max(0, overhead * (index + 1) - 1)
            yield Turn(history - sent, history, markers, sizes[index] if is_answered else 0)
            sent = history


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()

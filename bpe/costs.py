"""What requests to a model cost, and whether they fit its context window."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000


class Request(NamedTuple):
    """The tokens that one call sends and receives."""

    input: int
    output: int


class Cost(NamedTuple):
    """Dollars. None means that there is no price."""

    input: Decimal | None
    output: Decimal | None

    @property
    def total(self) -> Decimal:
        return sum(filter(None, self), Decimal())


class Terms(NamedTuple):
    """Dollars per million tokens, and a window. genai-prices gives the rest for `model`."""

    price_in: Decimal | None = None
    price_out: Decimal | None = None
    window: int | None = None
    model: str | None = None

    def with_window(self) -> Terms:
        """Fill in the model's window. If a price or the window cannot be had, raise now."""
        self.cost([Request(0, 0)])
        if self.model is None or self.window is not None:
            return self
        window = _listed(self.model, Request(0, 0)).model.context_window
        if window is None:
            raise ValueError(f"genai-prices has no context window for {self.model}: give --window")
        return self._replace(window=window)

    def cost(self, requests: Sequence[Request]) -> Cost | None:
        """Return what the requests cost together, or None if there are no prices."""
        sent, received = map(sum, zip(*requests, strict=True))
        given = Cost(_at(self.price_in, sent), _at(self.price_out, received))
        if self.model is None or None not in given:
            return None if given == (None, None) else given
        # One by one, since the price of a token can depend on the size of its request.
        listed = [_listed(self.model, request) for request in requests]
        inputs = sum((price.input_price for price in listed), Decimal())
        outputs = sum((price.output_price for price in listed), Decimal())
        return Cost(
            inputs if given.input is None else given.input,
            outputs if given.output is None else given.output,
        )


def _at(price: Decimal | None, tokens: int) -> Decimal | None:
    return None if price is None else price * tokens / _MILLION


def _listed(model: str, request: Request) -> PriceCalculation:
    instead = "give --price-in, --price-out and --window"
    try:
        from genai_prices import Usage, calc_price
    except ModuleNotFoundError as error:
        raise ImportError(
            f"a model's prices and window need the genai-prices package: install it, or {instead}"
        ) from error
    usage = Usage(input_tokens=request.input, output_tokens=request.output)
    for provider in None, "openai":  # some of OpenAI's names do not show whose they are
        try:
            return calc_price(usage, model, provider_id=provider)
        except LookupError:
            continue
    raise ValueError(f"genai-prices does not list {model!r}: {instead}")

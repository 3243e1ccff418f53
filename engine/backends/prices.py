"""List prices, from the table that ships with genai-prices. Nothing is fetched."""

from .messages import Usage

DEFAULT_MODEL = "claude-sonnet-5-6"
MIN_CACHED_TOKENS = 1024  # a shorter prefix is not cached
# With no known price the cost cap holds as a token cap: $5 allows a million tokens.
UNPRICED_TOKENS_PER_DOLLAR = 200_000


def list_price(
    usage: Usage, model: str = DEFAULT_MODEL, provider: str | None = "anthropic", address: str | None = None
) -> float | None:
    """US dollars at `provider`, or else at whoever serves `address`; None where the price is not known."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        if provider:
            return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
        return float(genai_prices.calc_price(tokens, model, provider_api_url=address).total_price)
    except LookupError:
        return None


def charge(cost_usd: float | None, usage: Usage) -> float:
    """What a call counts for against the cap."""
    return max(0, usage.total) / UNPRICED_TOKENS_PER_DOLLAR if cost_usd is None else cost_usd


def image_price(usage: Usage, model: str, provider: str) -> float | None:
    """The same for a picture, whose output tokens have a price of their own."""
    import genai_prices

    tokens = genai_prices.Usage(input_tokens=usage.input, output_tokens=usage.output, output_image_tokens=usage.output)
    try:
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
    except LookupError:
        return None

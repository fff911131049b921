"""An engine whose calls may be scarce or cost money."""

from datetime import time
from typing import Annotated, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from emo_assets.providers.engine import Engine, Positive, Site
from emo_assets.records import Usage, digest
from emo_assets.settings import Settings

Price = Annotated[float, Field(ge=0)]
# More than any model writes in one reply. A spending cap counts on it.
MOST_TOKENS_PER_CALL = 250_000
_USUAL_CALL = Usage(text_in=700, text_out=120, audio_in=400, audio_out=120)


class Prices(Settings):
    """USD per million tokens, and per call for a service that reports no tokens."""

    text_in: Price = 0
    text_out: Price = 0
    audio_in: Price = 0
    audio_out: Price = 0
    per_call: Price = 0

    def of(self, usage: Usage) -> float | None:
        """None when tokens have a price and were not reported."""
        if not usage.is_reported and any(getattr(self, name) for name in vars(usage)):
            return self.per_call or None
        return self._of_tokens(usage)

    def of_lost_call(self, dearest: float) -> float:
        """What a call is taken to have cost if its reply never came: as much as any before it."""
        return dearest or self._of_tokens(_USUAL_CALL)

    @property
    def most_per_call(self) -> float:
        per_token = max(self.text_in, self.text_out, self.audio_in, self.audio_out) / 1e6
        return self.per_call + MOST_TOKENS_PER_CALL * per_token

    def _of_tokens(self, usage: Usage) -> float:
        per_million = sum(count * getattr(self, name) for name, count in vars(usage).items())
        return self.per_call + per_million / 1e6


class Metered(Engine):
    """Its calls are retried, counted and priced."""

    concurrency: Annotated[int, Field(ge=1, le=512)] = 4
    max_retries: Annotated[int, Field(ge=0)] = 4
    daily_calls: Annotated[int, Field(ge=0)] | None = None
    quota_reset: time = time(0, 0)
    quota_zone: str = "UTC"
    quota_name: str | None = None
    requests_per_minute: Positive | None = None
    prices: Prices | None = None
    spending_cap: Price | None = None

    @field_validator("quota_zone")
    @classmethod
    def _zone_exists(cls, zone: str) -> str:
        if zone not in available_timezones():
            raise ValueError(f"'{zone}' is no time zone. Use a name such as 'Asia/Seoul'.")
        return zone

    @model_validator(mode="after")
    def _cap_has_prices(self) -> Self:
        if self.spending_cap is not None and self.prices is None:
            raise ValueError("spending_cap cannot be kept without prices. Add `prices`.")
        return self

    @property
    def quota_key(self) -> str:
        return digest(self.quota_name or self.identity)

    def most_lanes(self, site: Site) -> int:
        return self.concurrency


# The settings that no server can reject a request for.
NOT_IN_A_REQUEST = {*Metered.model_fields, "timeout", "api_key_env"}

"""An engine behind an HTTP address."""

from collections.abc import Iterator
from contextlib import closing
from datetime import date
from urllib.parse import urlsplit

from pydantic import JsonValue, field_validator

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.engine import Check, Positive, Site, Use
from emo_assets.providers.lifetimes import RETIREMENTS, Retirement, retirement_check
from emo_assets.providers.metered import Metered
from emo_assets.providers.secrets import read_secret
from emo_assets.records import digest

_GOOGLE = "generativelanguage.googleapis.com"


class Endpoint(Metered):
    STARTS_AT_ONCE = STAYS_CONNECTED = True

    base_url: str = "https://api.openai.com/v1"
    model: str
    api_key_env: str | None = None
    timeout: Positive = 180
    params: dict[str, JsonValue] = {}

    @field_validator("base_url")
    @classmethod
    def _url_is_plain_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("not an http(s) address. Write it like 'http://127.0.0.1:8000/v1'.")
        if parts.username or parts.query:
            raise ValueError("holds a login or a query. Put the key in .env and set api_key_env.")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name_not_a_key(cls, name: str) -> str:
        if not (name.isidentifier() and name.isascii() and (name.isupper() or len(name) < 24)):
            raise ValueError("takes the name of a variable, like MY_API_KEY. Put the key in .env.")
        return name

    @property
    def key_variable(self) -> str | None:
        """A maker's usual variable is used for that maker's host alone."""
        usual = {"api.openai.com": "OPENAI_API_KEY", _GOOGLE: "GEMINI_API_KEY"}
        return self.api_key_env or usual.get(urlsplit(self.base_url).hostname or "")

    @property
    def quota_key(self) -> str:
        # Google counts each model's calls apart.
        is_per_model = urlsplit(self.base_url).hostname == _GOOGLE
        return digest(self.quota_name or self.base_url + (self.model if is_per_model else ""))

    @property
    def host(self) -> str:
        return self.base_url

    @property
    def secret_variables(self) -> list[str]:
        return [*super().secret_variables, *filter(None, [self.key_variable])]

    @property
    def listing_url(self) -> str:
        """Where it lists its models in OpenAI's way."""
        return self.base_url

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        yield from retirement_check(self.model, RETIREMENTS.get(self.model))
        if self.key_variable:
            read_secret(self.key_variable)
        yield from _listing(self.model_copy(update={"base_url": self.listing_url, "timeout": 15}))


def _listing(endpoint: Endpoint) -> Iterator[Check]:
    from emo_assets.providers.http_client import HttpProvider

    try:
        with closing(HttpProvider(endpoint)) as client:
            cards = client.model_cards()
    except (CallFailed, Stopped) as failure:
        # A key may be good for calls, and not for the list of models.
        is_unlisted = "HTTP 403" in str(failure)
        if failure.cause in ("bad_key", "quota") and not is_unlisted:
            raise Stopped(failure.cause, str(failure)) from None
        if failure.cause in ("unreachable", "timeout"):
            fix = "Start its server, correct base_url, or set enabled = false."
            yield Check("error", f"{endpoint.base_url} does not answer", fix)
            return
        if is_unlisted:
            fix = "`emo try` shows whether it may call one."
            yield Check("warning", f"the key may not list models: {failure}", fix)
            return
        cards = {}
    if not cards:
        fix = "Check that base_url ends as the server's guide says, usually in /v1."
        yield Check("warning", "the server answers but lists no models", fix)
    elif (card := cards.get(endpoint.model)) is None:
        fix = f"Set model to one of: {', '.join(list(cards)[:8])}."
        yield Check("error", f"the server does not list {endpoint.model}", fix)
    else:
        yield Check("ok", f"{endpoint.model} is served")
        if card.get("shutdown_date") and endpoint.model not in RETIREMENTS:
            retirement = Retirement(date.fromisoformat(card["shutdown_date"]), "its successor")
            yield from retirement_check(endpoint.model, retirement)

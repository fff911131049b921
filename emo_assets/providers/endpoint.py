"""An engine behind an HTTP address."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from urllib.parse import parse_qsl, urlsplit

from pydantic import JsonValue, field_validator

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.credentials import VARIABLE, without_credentials
from emo_assets.providers.dialects import DIALECTS, Dialect, maker_at
from emo_assets.providers.engine import Check, Positive, Site, Use
from emo_assets.providers.metered import Metered
from emo_assets.providers.secrets import read_secret
from emo_assets.records import digest


class Endpoint(Metered):
    STARTS_AT_ONCE = STAYS_CONNECTED = True

    base_url: str = "https://api.openai.com/v1"
    model: str
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    timeout: Positive = 180
    params: dict[str, JsonValue] = {}

    @field_validator("base_url")
    @classmethod
    def _url_is_plain_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("not an http(s) address. Write it like 'http://127.0.0.1:8000/v1'.")
        if parts.username or without_credentials(dict(parse_qsl(parts.query)))[1]:
            raise ValueError(
                "holds a login or a key. Put it in .env, and set api_key_env or headers."
            )
        return url.rstrip("/")

    @field_validator("headers")
    @classmethod
    def _hold_no_credential(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch("[ -~]+", value)):
                raise ValueError(f"{name!r}: a header takes printable ASCII only.")
            if not VARIABLE.search(value) and without_credentials({name: value})[1]:
                raise ValueError(
                    f"{name} looks like a credential, which would reach every export. "
                    'Write "${MY_KEY}" in its place, and put the value in .env.'
                )
        return headers

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name_not_a_key(cls, name: str) -> str:
        if not (name.isidentifier() and name.isascii() and (name.isupper() or len(name) < 24)):
            raise ValueError("takes the name of a variable, like MY_API_KEY. Put the key in .env.")
        return name

    @property
    def key_variable(self) -> str | None:
        """A maker's usual variable is used for that maker's host alone."""
        return self.api_key_env or maker_at(self.base_url).key_variable

    @property
    def quota_key(self) -> str:
        is_per_model = maker_at(self.base_url).counts_each_model
        return digest(self.quota_name or self.host + (self.model if is_per_model else ""))

    @property
    def host(self) -> str:
        return self.base_url.partition("?")[0].rstrip("/")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url).query))

    @property
    def quirks(self) -> Dialect:
        return DIALECTS["openai"]

    @property
    def secret_variables(self) -> list[str]:
        own = [self.key_variable, *VARIABLE.findall(str(self.headers))]
        return [*super().secret_variables, *filter(None, own)]

    @property
    def listing_url(self) -> str:
        """Where it lists its models in OpenAI's way."""
        return self.base_url

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        if self.key_variable:
            read_secret(self.key_variable)
        yield from _listing(self.model_copy(update={"base_url": self.listing_url, "timeout": 15}))


class CompatibleEndpoint(Endpoint):
    """One of OpenAI's routes, which other servers have too."""

    # None is that of the maker whose address it has.
    dialect: str | None = None

    @field_validator("dialect")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in DIALECTS:
            raise ValueError(f"'{name}' is unknown. Use one of: {', '.join(DIALECTS)}.")
        return name

    @property
    def quirks(self) -> Dialect:
        return DIALECTS[self.dialect or maker_at(self.base_url).dialect]


def _listing(endpoint: Endpoint) -> Iterator[Check]:
    from emo_assets.providers.http_client import HttpProvider

    try:
        with closing(HttpProvider(endpoint)) as client:
            cards = client.model_cards()
    except (CallFailed, Stopped) as failure:
        # A key may be good for calls, and not for the list of models.
        if "HTTP 403" in str(failure) and failure.cause != "proxy":
            fix = "`emo try` shows whether it may call one."
            yield Check("warning", f"the key may not list models: {failure}", fix)
            return
        if isinstance(failure, Stopped) and failure.cause != "model_gone":
            raise
        if failure.cause in ("unreachable", "timeout"):
            fix = "Start its server, correct base_url, or set enabled = false."
            yield Check("error", f"{endpoint.base_url} does not answer", fix)
            return
        cards = {}
    card = cards.get(endpoint.model) or cards.get(f"{endpoint.model}:latest")
    if not cards:
        fix = "Check that base_url ends as the server's guide says, usually in /v1."
        yield Check("warning", "the server answers but lists no models", fix)
    elif not card:
        fix = f"Set model to one of: {', '.join(list(cards)[:8])}."
        yield Check("error", f"the server does not list {endpoint.model}", fix)
    else:
        yield Check("ok", f"{endpoint.model} is served")
        if day := str(card.get("shutdown_date") or "")[:10]:
            is_gone = day <= date.today().isoformat()
            finding = f"{endpoint.model} {'was retired' if is_gone else 'retires'} on {day}"
            yield Check("error" if is_gone else "warning", finding, "Use its successor.")

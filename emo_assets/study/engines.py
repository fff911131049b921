"""Settings of the things that answer calls, one class for each `kind`."""

from datetime import time
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from emo_assets.records import Usage, digest
from emo_assets.study.base import Settings
from emo_assets.study.credentials import without_credentials
from emo_assets.study.names import model_id

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Price = Annotated[float, Field(ge=0)]
Voices = Annotated[list[str], Field(min_length=1)]
# More than any model writes in one reply. A spending cap counts on it.
MOST_TOKENS_PER_CALL = 250_000
_USUAL_CALL = Usage(text_in=700, text_out=120, audio_in=400, audio_out=120)
_GOOGLE = "generativelanguage.googleapis.com"

_LATER_SETTINGS = {
    "shared_with_server",
    "whole_dialogue",
    "template_options",
    "moved_from",
    "pcm_rate",
    "keeps_answers",
}


class Engine(Settings):
    # The settings that decide an answer. Every other one can change at no cost.
    DECISIVE: ClassVar[tuple[str, ...]] = ()

    kind: str
    revision: str | None = None
    # Earlier addresses, served names and weights of what the user says is this same model.
    moved_from: Annotated[
        list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = []
    # "EARLIER-NOW": while its identity would be NOW, it is EARLIER. See credentials.py.
    keeps_answers: Annotated[str, Field(pattern=r"^[0-9a-f]{32}-[0-9a-f]{32}$")] | None = None

    @cached_property
    def identity(self) -> str:
        earlier, _, meant_for = (self.keeps_answers or "").partition("-")
        own = self._identity_with({})
        return earlier if own == meant_for else own

    def _identity_with(self, changes: dict[str, Any]) -> str:
        # Unset values are left out, so that a new setting keeps old keys valid.
        values = {name: getattr(self, name) for name in ("kind", "revision", *self.DECISIVE)}
        return digest({name: value for name, value in (values | changes).items() if value})

    @model_validator(mode="after")
    def _params_hold_no_credential(self) -> Self:
        params = getattr(self, "params", {})
        safe, variables = without_credentials(params)
        if variables:
            place, variable = next(iter(variables.items()))
            keeping = f"{self._identity_with({})}-{self._identity_with({'params': safe})}"
            others = "".join(f', {at} = "${{{name}}}"' for at, name in list(variables.items())[1:])
            raise ValueError(
                f"{place} looks like a credential, which would reach the report and every export. "
                f'Write {place} = "${{{variable}}}"{others}, and put the value in .env. If this '
                f'entry has stored answers, add keeps_answers = "{keeping}" too.'
            )
        return self

    def digest_of_settings(self, without: set[str] | None = None) -> str:
        """Stored stops and rejections name this, so a later setting counts only once it is set."""
        return digest(_without_unset(self.model_dump(mode="json", exclude=without)))

    @property
    def account(self) -> str:
        """What spending is summed over: the model's name, whatever its parameters were."""
        return getattr(self, "model", None) or getattr(self, "provider", self.kind)

    @property
    def model_id(self) -> str:
        """Equal for entries of one model, whoever serves it and however its name is spelt."""
        if hasattr(self, "provider"):
            return self.identity
        return self.account if self.account.startswith(("/", ".", "~")) else model_id(self.account)

    @property
    def host(self) -> str | None:
        return getattr(self, "base_url", None)

    @property
    def description(self) -> str:
        return f"{self.model} ({self.kind})" if hasattr(self, "model") else self.kind


def _without_unset(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_unset(value) if name == "storage" and value else value
        for name, value in settings.items()
        if value or name not in _LATER_SETTINGS
    }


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
    """An engine whose calls may be scarce or cost money."""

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


class Endpoint(Metered):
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


class MediaStorage(Settings):
    """An S3-compatible bucket, for a server that takes media by URL."""

    endpoint_url: str | None = None
    bucket: str
    region: str = "us-east-1"
    access_key_env: str = "AWS_ACCESS_KEY_ID"
    secret_key_env: str = "AWS_SECRET_ACCESS_KEY"
    shared_with_server: bool = False


class ChatEndpoint(Endpoint):
    DECISIVE = ("model", "params", "speaker")

    kind: Literal["openai"]
    dialect: Literal[
        "openai", "gemini", "kanana", "omniserve", "vllm", "vllm-omni", "llama-server"
    ] = "openai"
    speaker: str | None = None
    # Each of these overrides what the dialect assumes.
    structured: Literal["tool", "schema", "text"] | None = None
    image_format: Literal["data-url", "base64"] | None = None
    stream_audio: bool | None = None
    pcm_rate: Count = 24_000
    max_audio_seconds: Positive | None = None
    storage: MediaStorage | None = None

    @model_validator(mode="after")
    def _omniserve_has_storage(self) -> Self:
        if self.dialect == "omniserve" and self.storage is None:
            raise ValueError("omniserve takes media by URL. Add `storage = {bucket = ...}`.")
        return self

    @property
    def needs_audio(self) -> bool:
        """OpenAI's audio models refuse a request that has no speech in or out."""
        return self.model.startswith("gpt-audio")


class SpeechEndpoint(Endpoint):
    DECISIVE = ("model", "params")

    kind: Literal["openai-speech"]
    voices: Voices = ["coral", "ash"]
    # Of a server that sends bare samples. None: 24,000, as OpenAI's are.
    pcm_rate: Count | None = None


class GeminiSpeech(Endpoint):
    DECISIVE = ("model", "params")

    kind: Literal["gemini-tts"]
    base_url: str = "https://generativelanguage.googleapis.com/v1beta"
    model: str = "gemini-3.8-flash-tts"
    voices: Voices = ["Kore", "Puck"]
    whole_dialogue: bool = False


class Custom(Metered):
    DECISIVE = ("provider", "params")

    kind: Literal["custom"]
    provider: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]
    params: dict[str, JsonValue] = {}
    concurrency: Annotated[int, Field(ge=1, le=512)] = 1


class Local(Engine):
    """A model whose weights are loaded by a worker process."""

    DECISIVE: ClassVar[tuple[str, ...]] = ("model", "params", "dtype")

    model: str
    params: dict[str, JsonValue] = {}
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    python: str | None = None
    replicas: Count = 1
    batch_size: Count = 1
    timeout: Positive = 900


class Transformers(Local):
    DECISIVE = (*Local.DECISIVE, "processor_params", "template_options")

    kind: Literal["transformers"]
    processor_params: dict[str, JsonValue] = {}
    template_options: dict[str, JsonValue] = {}
    max_audio_seconds: Positive | None = None
    batch_size: Count = 24


class Whisper(Local):
    kind: Literal["whisper"] = "whisper"
    batch_size: Count = 12


class Embedding(Local):
    kind: Literal["embedding"]
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    batch_size: Count = 64


class Likelihood(Local):
    kind: Literal["likelihood"]
    batch_size: Count = 64


class Omni(Local):
    DECISIVE = (*Local.DECISIVE, "speaker")

    kind: Literal["qwen-omni", "minicpm-o"]
    speaker: str | None = None


class Espeak(Engine):
    DECISIVE = ("words_per_minute",)

    kind: Literal["espeak"] = "espeak"
    words_per_minute: Annotated[int, Field(ge=80, le=450)] = 140
    # None: the language's own.
    voices: Voices | None = None


class Piper(Engine):
    kind: Literal["piper"]
    voices: Voices | None = None


class Supertonic(Engine):
    kind: Literal["supertonic"]
    model_dir: str | None = None
    voices: Voices = ["F1", "M1"]


class ModelVoice(Engine):
    """One of the study's own models, reading aloud."""

    kind: Literal["model"]
    model: str
    voices: list[str] = []


class Imported(Engine):
    kind: Literal["imported"]


class LongerWins(Engine):
    kind: Literal["longer"]


_BY_KIND = Field(discriminator="kind")
ModelEngine = Annotated[
    ChatEndpoint | Transformers | Omni | Embedding | Likelihood | Custom | Imported,
    _BY_KIND,
]
JudgeEngine = Annotated[
    ChatEndpoint | Transformers | Embedding | Likelihood | LongerWins | Custom, _BY_KIND
]
Voice = Annotated[
    Espeak | Piper | Supertonic | SpeechEndpoint | GeminiSpeech | ModelVoice,
    _BY_KIND,
    BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value),
]
Ears = Annotated[
    Whisper, BeforeValidator(lambda value: {"model": value} if isinstance(value, str) else value)
]

"""Decides what an HTTP error means: wait, give up on the item, or stop the endpoint."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.secrets import redact, without_url_signatures

_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded|per[ _-]?day|daily",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"invalid_api_key|API_KEY_INVALID|API key not valid|a valid API key")
_NO_MODEL = re.compile(r"model_not_found|model_decommissioned|model_deprecated")
_DETAIL_CHARACTERS = 400


def interpret(
    status: int, headers: Mapping[str, str], body: bytes, secret: str | None
) -> CallFailed | Stopped:
    text = without_url_signatures(redact(body, secret).decode(errors="replace"))
    detail = f"HTTP {status}: {' '.join(text.split())[:_DETAIL_CHARACTERS]}"
    if status == 402 or (status in (403, 429) and _QUOTA.search(text)):
        return Stopped("quota", f"the endpoint says that its quota is used up ({detail})")
    if status in (401, 403) or _BAD_KEY.search(text):
        # Servers echo part of a refused key, so their words are left out.
        return Stopped("bad_key", f"the key was refused (HTTP {status}). Check api_key_env.")
    if status in (404, 410) or _NO_MODEL.search(text):
        return Stopped(
            "model_gone", f"the model is unknown or retired. Check model and base_url ({detail})"
        )
    if status == 429:
        return CallFailed("rate_limited", detail, passing=True, retry_after=_retry_after(headers))
    # llama-server reports a missing projector as a 500, which no wait will mend.
    if (status >= 500 or status in (408, 409)) and "input is not supported" not in text:
        return CallFailed("server_error", detail, passing=True, retry_after=_retry_after(headers))
    return CallFailed("rejected", detail, rejected=True)


def interpret_transport(error: BaseException) -> CallFailed:
    """`error` is httpx's. Its message can quote a header, so only its type is kept."""
    name = type(error).__name__
    if name in ("ConnectError", "ConnectTimeout"):
        return CallFailed("unreachable", "could not connect to the endpoint", passing=True)
    if "Timeout" in name:
        return CallFailed("timeout", "no reply in time. Raise `timeout`.", passing=True)
    return CallFailed("cut_stream", f"the connection broke ({name})", passing=True)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    try:
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    except (KeyError, ValueError, TypeError):
        return None

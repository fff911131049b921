"""Decides what an HTTP error means: wait, give up on the item, or stop the endpoint."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.secrets import without_key_fragments, without_url_signatures

# A longer wait stops the entry, which then says when to come back.
LONGEST_WAIT_SECONDS = 300

_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded|per[ _-]?day|daily"
    r"|Arrearage|FreeTierOnly",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"invalid_api_key|API_KEY_INVALID|API key not valid|a valid API key")
_ABOUT_ACCESS = re.compile(
    r"\bkey\b|api.?key|\btoken\b|authenticat|authoriz|credential|permission|country|region",
    re.IGNORECASE,
)
_ABOUT_CONTENT = re.compile(
    r"moderat|flagged|content.?(filter|policy)|safety (system|filter)|guardrail|data_inspection",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(r"model_not_found|model_decommissioned|model_deprecated")
_GOOGLE_QUOTA_ID = re.compile(r'"quotaId":\s*"([^"]*)"')
_GOOGLE_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_GOOGLE_ZONE = ZoneInfo("America/Los_Angeles")
_DETAIL_CHARACTERS = 400


def interpret(
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    secret: str | None,
    came_as: int | None = None,
    quota_passes: bool = False,
) -> CallFailed | Stopped:
    """`came_as` is the true status of a reply that only held an error."""
    text = without_url_signatures(body.decode(errors="replace"))
    words = without_key_fragments(server_words(text), secret)[:_DETAIL_CHARACTERS]
    detail = f"HTTP {came_as or status}: {words or 'an empty reply'}"
    # First, since it may quote the dialogue, with any of the words below in it.
    if status in (400, 403, 451) and _ABOUT_CONTENT.search(text):
        return CallFailed("refused", detail, rejected=True)
    wait = _retry_after(headers, text)
    # Google's message for a limit per minute may also speak of days. Its quota ids do not.
    google_quotas = " ".join(_GOOGLE_QUOTA_ID.findall(text))
    is_final = headers.get("x-should-retry") == "false"
    says_quota = _QUOTA.search(google_quotas or text) and not (quota_passes and status == 429)
    if status == 402 or (status in (403, 429) and says_quota) or (status == 429 and is_final):
        until = _quota_reset(wait, is_google=bool(google_quotas))
        return Stopped("quota", f"the endpoint says that its quota is used up ({detail})", until)
    if status in (404, 410) or _NO_MODEL.search(text):
        fix = "Check model and base_url"
        return Stopped(
            "model_gone", f"the model is unknown, retired or closed to you. {fix} ({detail})"
        )
    is_locked_out = status == 403 and (not words or _ABOUT_ACCESS.search(words))
    if status == 401 or is_locked_out or _BAD_KEY.search(text):
        return Stopped("bad_key", f"the key was refused. Check api_key_env ({detail})")
    if status == 429:
        return CallFailed("rate_limited", detail, passing=True, retry_after=wait)
    # llama-server reports a missing projector as a 500, which no wait will mend.
    if (status >= 500 or status in (408, 409)) and "input is not supported" not in text:
        return CallFailed("server_error", detail, passing=not is_final, retry_after=wait)
    return CallFailed("rejected", detail, rejected=True)


def server_words(text: str) -> str:
    """An error's message and code, without the JSON or the HTML around them."""
    try:
        error = json.loads(text)
        error = error[0] if isinstance(error, list) else error
        error = error.get("error", error)
        code = error.get("code")
        is_telling = isinstance(code, str) and code not in error["message"]
        text = f"{error['message']} [{code}]" if is_telling else str(error["message"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if text.lstrip().startswith("<"):
            text = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", text[:100_000])
    return " ".join(text.encode(errors="replace").decode().split())


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    if delay := _GOOGLE_DELAY.search(body):
        return float(delay[1])
    try:
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    except (KeyError, ValueError, TypeError):
        return None


def after_waiting(seconds: float) -> datetime:
    return datetime.now().astimezone() + timedelta(seconds=min(seconds, 1e8))


def _quota_reset(wait: float | None, is_google: bool) -> datetime | None:
    """A day's quota can come with the short wait of a minute's, which says nothing of the day."""
    if wait and wait > LONGEST_WAIT_SECONDS:
        return after_waiting(wait)
    tomorrow = datetime.now(_GOOGLE_ZONE).date() + timedelta(days=1)
    return datetime.combine(tomorrow, time(0), _GOOGLE_ZONE) if is_google else None

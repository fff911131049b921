"""What a sound record of the journal holds. Others are skipped, as a torn line is."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

BLOB_NAME = re.compile(r"[0-9a-f]{64}\.(wav|flac|png|raw)")
_PRICES = {"text_in", "text_out", "audio_in", "audio_out", "per_call"}
_FIELDS: dict[str, dict[str, Any]] = {
    "answer": {
        "key": str,
        "attempt": int,
        "owner": str,
        "task": str,
        "account": str,
        "format": str,
        "prices": dict | None,
    },
    "note": {"key": str, "value": object},
    "error": {"key": str, "attempt": int, "cause": str, "detail": str, "rejected_with": str | None},
    "miss": {
        "key": str,
        "owner": str,
        "task": str,
        "account": str,
        "cause": str,
        "prices": dict | None,
    },
    "retry": {"key": str, "attempt": int},
    "vote": {
        "rater": str,
        "key": str,
        "modality": str,
        "sample_id": str,
        "variant": str,
        "models": list,
        "choices": dict,
    },
    "stop": {"owner": str, "settings": str, "cause": str, "detail": str, "until": str | None},
}
_ALSO: dict[str, Callable[[dict[str, Any]], object]] = {
    "answer": lambda r: (
        (isinstance(r["body"], str) if "body" in r else BLOB_NAME.fullmatch(r["blob"]))
        and all(name in _PRICES and price >= 0 for name, price in (r["prices"] or {}).items())
        and all(isinstance(r.get(name), str | None) for name in ("host", "engine", "served"))
    ),
    "vote": lambda r: r["modality"] in ("text", "audio") and len(r["models"]) == 2,
    "stop": lambda r: r["until"] is None or datetime.fromisoformat(r["until"]),
}


def is_sound(record: Any) -> bool:
    try:
        kind = record["type"]
        for name, allowed in _FIELDS[kind].items():
            if not isinstance(record[name], allowed):
                return False
        return record["at"] >= 0 and (kind not in _ALSO or bool(_ALSO[kind](record)))
    except (LookupError, TypeError, ValueError):
        return False

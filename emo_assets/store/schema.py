"""What a sound record of the journal holds. Others are skipped, as a torn line is."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

BLOB_NAME = re.compile(r"^[0-9a-f]{64}\.(wav|flac|png|raw)$")
_Amount = Annotated[float, Field(ge=0)]
_Priced = Literal["text_in", "text_out", "audio_in", "audio_out", "per_call"]


class _Record(TypedDict):
    at: _Amount


class _Billed(_Record):
    key: str
    owner: str
    task: str
    account: str
    host: str | None
    prices: dict[_Priced, _Amount] | None


class _Answer(_Billed):
    attempt: int
    format: str
    engine: str | None
    served: str | None
    defaults: int


class _InlineAnswer(_Answer):
    body: str


class _BlobAnswer(_Answer):
    blob: Annotated[str, Field(pattern=BLOB_NAME)]


class _Miss(_Billed):
    cause: str


class _Note(_Record):
    key: str
    value: Any


class _Retry(_Record):
    key: str
    attempt: int


class _Error(_Retry):
    cause: str
    detail: str
    rejected_with: str | None


class _Vote(_Record):
    rater: str
    key: str
    sample_id: str
    variant: str
    choices: dict


class _PairVote(_Vote):
    modality: Literal["text", "audio"]
    models: Annotated[list, Field(min_length=2, max_length=2)]


class _SingleVote(_Vote):
    task: Literal["score", "label"]
    modality: Literal["text", "image", "audio"]


class _Stop(_Record):
    owner: str
    settings: str
    cause: str
    detail: str
    until: Annotated[str, AfterValidator(datetime.fromisoformat)] | None


_SHAPES: dict[str, TypeAdapter[Any]] = {
    "answer": TypeAdapter(
        Annotated[_InlineAnswer | _BlobAnswer, Field(union_mode="left_to_right")]
    ),
    "miss": TypeAdapter(_Miss),
    "note": TypeAdapter(_Note),
    "retry": TypeAdapter(_Retry),
    "error": TypeAdapter(_Error),
    "vote": TypeAdapter(_PairVote | _SingleVote),
    "stop": TypeAdapter(_Stop),
}


def is_sound(record: Any) -> bool:
    try:
        _SHAPES[record["type"]].validate_python(record, strict=True)
    except (LookupError, TypeError, ValidationError):
        return False
    return True

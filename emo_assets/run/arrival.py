"""Whether a picture or a clip reached a model, which a server may strip without an error."""

from dataclasses import replace
from typing import NamedTuple

from emo_assets.calls.call import Answer, Call
from emo_assets.providers.metered import Metered
from emo_assets.records import Usage
from emo_assets.run.exchanges import Exchange

# A part's own markers may be counted even when its content is dropped.
_LEAST_TOKENS = 4


class Arrival(NamedTuple):
    # None if that cannot be told.
    has_arrived: bool | None
    words: str


def without_media(exchange: Exchange) -> Call | None:
    """The call to set against it, or None if it needs none."""
    call, answer = exchange.call, exchange.answer
    if not answer or not call.request.media or not isinstance(call.engine, Metered):
        return None
    if answer.usage.audio_in:
        return None
    parts = tuple(part for part in call.request.parts if isinstance(part, str))
    return Call(call.owner, call.engine, replace(call.request, parts=parts or ("?",)))


def arrival(call: Call, answer: Answer, control: Answer | None, was_rejected: bool) -> Arrival:
    """`control` answered the same request without its media."""
    kind = "picture" if call.request.media[0].kind == "image" else "speech"
    if control is None and was_rejected:
        return Arrival(True, f"the server refuses the request without its {kind}")
    if control is None:
        return Arrival(None, f"the request without its {kind} got no answer")
    if not (answer.usage.is_reported and control.usage.is_reported):
        return Arrival(None, f"the server counts no tokens, so the {kind} may not have arrived")
    if (added := _prompt_tokens(answer.usage) - _prompt_tokens(control.usage)) >= _LEAST_TOKENS:
        return Arrival(True, f"the {kind} adds {added} prompt tokens")
    if answer.text == control.text:
        return Arrival(
            False,
            f"the {kind} adds no prompt tokens, and the reply is the same without it. The server "
            "drops it: use a route that takes it, or take it out of `inputs`.",
        )
    return Arrival(
        None,
        f"the {kind} adds no prompt tokens. The reply differs without it, which may be chance: "
        "set the temperature to 0 and try again.",
    )


def _prompt_tokens(usage: Usage) -> int:
    return usage.text_in + usage.audio_in

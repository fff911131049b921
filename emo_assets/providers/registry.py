"""From a table's `kind` to its class: one of ours, or a package's, found by its entry point."""

import pkgutil
from functools import partial
from importlib.metadata import entry_points
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from emo_assets.providers.engine import Engine

ENTRY_POINT_GROUP = "emo_assets.providers"
# A kind's module is imported only when a study uses it.
BUILT_IN = {
    "openai": "openai_chat:ChatEndpoint",
    "openai-realtime": "openai_realtime:RealtimeEndpoint",
    "gemini-live": "gemini_live:LiveEndpoint",
    "openai-transcription": "openai_transcription:TranscriptionEndpoint",
    "transformers": "hub_models:Transformers",
    "whisper": "hub_models:Whisper",
    "qwen-omni": "omni:QwenOmni",
    "minicpm-o": "omni:MiniCPM",
    "embedding": "baselines:Embedding",
    "likelihood": "baselines:Likelihood",
    "probe": "baselines:SpeechProbe",
    "longer": "longer_wins:LongerWins",
    "espeak": "espeak:Espeak",
    "piper": "piper:Piper",
    "supertonic": "supertonic:Supertonic",
    "openai-speech": "openai_speech:SpeechEndpoint",
    "gemini-tts": "gemini_speech:GeminiSpeech",
    "model": "indirect:ModelVoice",
    "imported": "indirect:Imported",
    "custom": "custom:Custom",
}


def engine_class(kind: str) -> type[Engine] | None:
    if kind in BUILT_IN:
        return pkgutil.resolve_name(f"emo_assets.providers.{BUILT_IN[kind]}")
    for point in entry_points(group=ENTRY_POINT_GROUP, name=kind):
        try:
            found = point.load()
        except Exception as error:
            raise ValueError(f"kind '{kind}' does not load from {point.value}: {error}") from None
        if not (isinstance(found, type) and issubclass(found, Engine)):
            raise ValueError(f"kind '{kind}': derive {point.value} from Engine.")
        return found
    return None


def _engine(role: str, table: Any) -> Engine:
    """A voice may be written as its kind alone, and ears as a Whisper model's name."""
    if isinstance(table, Engine):
        return table
    if isinstance(table, str):
        table = {"model" if role == "ears" else "kind": table}
    if not isinstance(table, dict):
        raise ValueError("takes a name in quotes, or a table.")
    if role == "ears":
        table = {"kind": "whisper"} | table
    if "kind" not in table:
        raise ValueError(
            '`kind` is missing. Add it, like kind = "openai". '
            'A name with a dot needs quotes: [models."qwen2.5"].'
        )
    found = engine_class(str(table["kind"]))
    if found is None or role not in found.ROLES:
        problem = "is unknown" if found is None else f"cannot be used as {_ROLES[role]}"
        raise ValueError(f"kind '{table['kind']}' {problem}. Use one of: {_kinds_for(role)}.")
    return found.model_validate(table)


_ROLES = {"model": "a model", "judge": "a judge", "voice": "a voice", "ears": "ears"}


def _kinds_for(role: str) -> str:
    ours = [kind for kind in BUILT_IN if role in (engine_class(kind) or Engine).ROLES]
    installed = sorted(entry_points(group=ENTRY_POINT_GROUP).names)
    return ", ".join(f"'{kind}'" for kind in (*ours, *installed))


_WHOLE = SerializeAsAny()
ModelEngine = Annotated[Engine, BeforeValidator(partial(_engine, "model")), _WHOLE]
JudgeEngine = Annotated[Engine, BeforeValidator(partial(_engine, "judge")), _WHOLE]
Voice = Annotated[Engine, BeforeValidator(partial(_engine, "voice")), _WHOLE]
Ears = Annotated[Engine, BeforeValidator(partial(_engine, "ears")), _WHOLE]

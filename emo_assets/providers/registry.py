"""From an engine's settings to its provider. SDKs are imported only when they are used."""

import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.devices import lease_device
from emo_assets.providers.longer_wins import LongerWinsJudge
from emo_assets.providers.secrets import with_secrets
from emo_assets.providers.worker import Worker
from emo_assets.study import engines
from emo_assets.study.schema import Study


@contextmanager
def open_provider(
    study: Study, engine: engines.Engine, halt: threading.Event, still_needed: Callable[[], bool]
) -> Iterator[Provider]:
    if isinstance(engine, engines.Local):
        with (
            lease_device(study, still_needed) as gpu,
            closing(Worker(study, engine, gpu, halt)) as worker,
        ):
            yield worker
    else:
        with closing(in_process_provider(study, engine)) as provider:
            yield provider


def custom_class(study: Study, engine: engines.Custom) -> type[Provider]:
    if str(study.file.parent) not in sys.path:
        sys.path.append(str(study.file.parent))
    try:
        found = pkgutil.resolve_name(engine.provider)
    except (ImportError, AttributeError) as error:
        fix = "Put the module beside study.toml, or install it."
        raise Stopped("no_provider", f"cannot import {engine.provider}: {error}. {fix}") from None
    if not (isinstance(found, type) and issubclass(found, Provider)):
        fix = "Derive it from emo_assets.providers.Provider."
        raise Stopped("no_provider", f"{engine.provider} is not a provider. {fix}")
    return found


def in_process_provider(study: Study, engine: engines.Engine) -> Provider:
    match engine:
        case engines.ChatEndpoint():
            from emo_assets.providers.openai_chat import OpenAIChat

            return OpenAIChat(engine)
        case engines.SpeechEndpoint():
            from emo_assets.providers.hosted_speech import OpenAISpeech

            return OpenAISpeech(engine)
        case engines.GeminiSpeech():
            from emo_assets.providers.hosted_speech import GeminiVoice

            return GeminiVoice(engine)
        case engines.Espeak():
            from emo_assets.providers.local_speech import EspeakVoice

            return EspeakVoice(engine.words_per_minute)
        case engines.Piper():
            from emo_assets.providers.local_speech import PiperVoice

            return PiperVoice(study.file.parent, engine.revision)
        case engines.Supertonic():
            from emo_assets.providers.local_speech import SupertonicVoice

            return SupertonicVoice(study.path(engine.model_dir) if engine.model_dir else None)
        case engines.LongerWins():
            return LongerWinsJudge({})
        case engines.Custom():
            return custom_class(study, engine)(with_secrets(engine.params))
    raise TypeError(f"a {engine.kind} engine makes no calls")

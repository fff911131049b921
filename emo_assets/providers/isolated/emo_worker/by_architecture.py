"""The `transformers` kind: which adapter a model gets."""

from typing import Any

import transformers

from . import chat, hearing, weights


def choose_adapter(settings: dict[str, Any]) -> chat.Adapter:
    config = transformers.AutoConfig.from_pretrained(**weights.source_of(settings))
    hears = config.model_type in hearing.ARCHITECTURES
    return hearing.Adapter(settings) if hears else chat.Adapter(settings)


Adapter = choose_adapter

"""A clip as the mean of Whisper's middle encoder layer. Later layers keep little but the words."""

import json
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu

from . import weights
from .media import HEARING_RATE, Answers, Item, load_parts
from .whisper import WINDOW

_SHORTEST = HEARING_RATE // 10


class Adapter:
    def __init__(self, settings: dict[str, Any]) -> None:
        source = weights.source_of(settings)
        if transformers.AutoConfig.from_pretrained(**source).model_type != "whisper":
            raise ValueError("a probe takes a Whisper model, such as openai/whisper-tiny")
        self.encoder = weights.load(transformers.WhisperModel, settings).encoder
        self.extractor = transformers.WhisperFeatureExtractor.from_pretrained(**source)

    def answer(self, items: list[Item]) -> Answers:
        for index, item in enumerate(items):
            [samples] = load_parts(item, "audio")
            samples = np.pad(samples, (0, max(0, _SHORTEST - len(samples))))
            pieces = np.array_split(samples, -(-len(samples) // WINDOW))
            mean = torch.cat([self._frames(piece) for piece in pieces]).float().mean(dim=0)
            yield index, {"text": json.dumps([round(value, 4) for value in mean.tolist()])}

    def _frames(self, samples: Any) -> Any:
        """The encoder's own `forward` would pad every clip to 30 s, and run all its layers."""
        encoder = self.encoder
        spectrum = self.extractor(
            samples, sampling_rate=HEARING_RATE, padding="longest", return_tensors="pt"
        ).input_features.to(encoder.device, encoder.dtype)
        states = gelu(encoder.conv2(gelu(encoder.conv1(spectrum)))).transpose(1, 2)
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers[: len(encoder.layers) // 2]:
            states = layer(states, None)
        return states[0]

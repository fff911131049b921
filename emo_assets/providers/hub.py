"""Weights on the Hugging Face hub: whether they are here, and fetching them beforehand."""

import json
import os
from contextlib import suppress
from pathlib import Path

from emo_assets.providers.base import Stopped
from emo_assets.providers.engine import Check

# Copies for other frameworks, which are most of some repositories.
_UNUSED = ["onnx/*", "openvino/*", "original/*", "*.h5", "*.msgpack", "*.ot", "*.gguf", "*.tflite"]


def cached_snapshot(model: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    # A path is no name on the hub.
    with suppress(ValueError, OSError):
        config = try_to_load_from_cache(model, "config.json", revision=revision)
        return Path(config).parent if isinstance(config, str) else None
    return None


def has_weights(snapshot: Path) -> bool:
    """A download that broke off has its configuration, and perhaps some shards."""
    for name in ("model.safetensors", "pytorch_model.bin"):
        files = {name}
        if (index := snapshot / f"{name}.index.json").exists():
            files = set(json.loads(index.read_bytes())["weight_map"].values())
        if all((snapshot / file).exists() for file in files):
            return True
    return False


def not_fetched(name: str) -> Check:
    is_offline = os.environ.get("HF_HUB_OFFLINE", "0").lower() not in ("0", "", "false")
    fix = "Run `emo fetch` on a machine that has a network."
    return Check("error" if is_offline else "warning", f"{name} is not downloaded yet", fix)


def download(model: str, revision: str | None, only: list[str] | None = None) -> None:
    from huggingface_hub import snapshot_download

    try:
        if only:
            snapshot_download(model, revision=revision, allow_patterns=only)
            return
        for unused in ([*_UNUSED, "pytorch_model*.bin"], _UNUSED):
            if has_weights(
                Path(snapshot_download(model, revision=revision, ignore_patterns=unused))
            ):
                return
    except Exception as error:
        # The hub and its HTTP client each have errors of their own.
        why = " ".join(str(error).split())[:300]
        raise Stopped("not_fetched", f"{model} could not be downloaded: {why}") from None
    raise Stopped("not_fetched", f"{model} has no weights that transformers can load")

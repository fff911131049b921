"""Puts a model on the one device that this worker was given."""

from typing import Any

import torch


def device_of(settings: dict[str, Any]) -> str:
    if settings["on_gpu"] and not torch.cuda.is_available():
        raise RuntimeError("`gpus` is set, but this torch sees no GPU. Install a CUDA build.")
    return "cuda" if settings["on_gpu"] else "cpu"


def dtype_of(settings: dict[str, Any]) -> Any:
    # Most CPUs only emulate bfloat16, several times slower than float32.
    return getattr(torch, settings["dtype"] or ("bfloat16" if settings["on_gpu"] else "float32"))


def source_of(settings: dict[str, Any]) -> dict[str, Any]:
    return {"pretrained_model_name_or_path": settings["model"], "revision": settings["revision"]}


def load(model_class: Any, settings: dict[str, Any]) -> Any:
    device = device_of(settings)
    torch.set_grad_enabled(False)
    model = model_class.from_pretrained(**source_of(settings), dtype=dtype_of(settings))
    model = model.to(device).eval()
    if device == "cpu" and model.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                _prepack(module)
    return model


def _prepack(linear: Any) -> None:
    """Lay the weights out for oneDNN once. Plain matmul repacks them at every decoding step."""
    packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach())
    linear.forward = lambda x: torch.ops.mkldnn._linear_pointwise(
        x, packed, linear.bias, "none", [], ""
    )


def shares_prefixes(config: Any) -> bool:
    """Whether a mask and plain positions alone decide what a token sees.

    Recurrent layers, sliding windows and multi-axis positions all rule it out.
    """
    text = config.get_text_config()
    if "mrope_section" in (getattr(text, "rope_parameters", None) or {}):
        return False
    layers = set(getattr(text, "layer_types", None) or [])
    if layers:
        return layers <= {"attention", "full_attention"}
    return text.model_type in ("llama", "granite")

"""Groups a local model's calls, so that it wastes little on padding."""

from collections.abc import Iterator
from itertools import groupby

from emo_assets.calls.call import Call


def batches(calls: list[Call]) -> Iterator[list[Call]]:
    """One engine's calls. Unless it takes several at once, they keep their order."""
    size = calls[0].engine.most_per_batch
    ordered = sorted(calls, key=_batch_order) if size > 1 else calls
    for _, alike in groupby(ordered, key=lambda call: _batch_order(call)[:2]):
        group = list(alike)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _batch_order(call: Call) -> tuple[str, int, str, float]:
    """Verdicts are sorted to share beginnings; everything else by length, to save padding."""
    request = call.request
    length = len(request.text) + sum(media.seconds or 0 for media in request.media)
    return request.task, len(request.media), request.text if request.task == "judge" else "", length

"""Packets for raters who are elsewhere."""

import base64
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from emo_assets.audio import Clip, load_clip
from emo_assets.people.ballots import Ballot
from emo_assets.people.draw import Draw
from emo_assets.people.page import item, page
from emo_assets.people.seats import Seats
from emo_assets.pipeline.grid import Grid
from emo_assets.progress import counted
from emo_assets.records import Media, digest
from emo_assets.store.files import write_atomically


def write_packets(draw: Draw, folder: Path, n_raters: int) -> Iterator[Path]:
    """The key to each, which says whose replies it holds, stays in the store."""
    seats = Seats(draw)
    for number in counted("Writing the packets", range(1, n_raters + 1)):
        seat = seats.of_packet(number)
        viewer, ballots = f"seat {seat}", draw.seat(seat)
        key = {"axes": list(draw.axes), "entries": [ballot.entry(viewer) for ballot in ballots]}
        name = digest(seat, key)
        draw.grid.store.derive(digest("packet", name), key.copy, durable=True)
        items = [item(ballot, viewer, partial(_embedded, draw.grid, ballot)) for ballot in ballots]
        file = folder / f"rater-{number:02}-{name[:6]}.html"
        packet = {"id": name, "number": number} | draw.asked() | {"items": items}
        write_atomically(file, page(draw, packet))
        yield file


def _embedded(grid: Grid, ballot: Ballot, _: int, part: Media) -> str:
    """A phone opens one file, and none that lie beside it."""
    if part.kind == "image":
        return "data:image/png;base64," + base64.b64encode(part.path.read_bytes()).decode()
    clip = load_clip(ballot.played(grid, part).path)
    return "data:audio/mp4;base64," + base64.b64encode(_flac_in_mp4(clip)).decode()


def _flac_in_mp4(clip: Clip) -> bytes:
    """Lossless. In a bare FLAC file, Chromium fails for good at a jump to near its end."""
    import av

    frame = av.AudioFrame.from_ndarray(clip.samples[None], "s16", "mono")
    frame.sample_rate, frame.pts = clip.rate, 0
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as file:
        stream: Any = file.add_stream("flac", clip.rate, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()

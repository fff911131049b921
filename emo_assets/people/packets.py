"""Packets for raters who are elsewhere."""

import base64
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from emo_assets.audio import load_clip
from emo_assets.people.draw import Draw
from emo_assets.people.page import item, page
from emo_assets.people.votes import Ballot
from emo_assets.pipeline.grid import Grid
from emo_assets.records import HUMAN, Media, digest
from emo_assets.store.files import write_atomically


def write_packets(draw: Draw, folder: Path, n_raters: int) -> Iterator[Path]:
    """The key to each, which says whose replies it holds, stays in the store."""
    for seat in range(n_raters):
        viewer, ballots = f"seat {seat}", draw.seat(seat)
        key = {"axes": list(draw.axes), "entries": [ballot.entry(viewer) for ballot in ballots]}
        name = digest(seat, key)
        draw.grid.store.derive(digest("packet", name), key.copy, durable=True)
        about = {"id": name, "number": seat + 1, "language": draw.grid.study.wording.code}
        items = [item(ballot, viewer, partial(_embedded, draw.grid, ballot)) for ballot in ballots]
        file = folder / f"rater-{seat + 1:02}-{name[:6]}.html"
        write_atomically(file, page(about | {"axes": list(draw.axes.items()), "items": items}))
        yield file


def _embedded(grid: Grid, ballot: Ballot, _: int, speech: Media) -> str:
    """A phone opens one file, and none that lie beside it."""
    clip = load_clip(ballot.played(grid, speech).path)
    return "data:audio/flac;base64," + base64.b64encode(clip.flac()).decode()


def self_naming_models(draw: Draw, n_raters: int) -> list[str]:
    """Those whose reply says their own name, and so tells a rater who they are."""
    sides = (
        s for seat in range(n_raters) for b in draw.seat(seat) if not b.control for s in b.sides
    )
    named = (
        s.model
        for s in sides
        if re.search(rf"(?<![a-z]){re.escape(s.model)}(?![a-z])", s.text or "", re.I)
    )
    return sorted(set(named) - {HUMAN})

"""Packets for raters who are elsewhere, and the votes that they send back."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emo_assets.audio import load_clip
from emo_assets.errors import InputError
from emo_assets.listen.draw import Draw
from emo_assets.listen.page import checked_choices, checked_name, item, page
from emo_assets.records import HUMAN, Media, digest
from emo_assets.run.grid import Grid
from emo_assets.run.votes import counted_sides
from emo_assets.store.files import write_atomically
from emo_assets.store.journal import Record

_LARGEST_FILE_MB = 5


def write_packets(draw: Draw, folder: Path, n_raters: int) -> Iterator[Path]:
    """The key to each, which says whose replies it holds, stays in the store."""
    for seat in range(n_raters):
        viewer, ballots = f"seat {seat}", draw.seat(seat)
        key = {"axes": list(draw.axes), "entries": [ballot.entry(viewer) for ballot in ballots]}
        name = digest(seat, key)
        draw.grid.store.derive(digest("packet", name), key.copy, durable=True)
        about = {"id": name, "number": seat + 1, "language": draw.grid.study.language}
        items = [item(ballot, viewer, _embedded) for ballot in ballots]
        file = folder / f"rater-{seat + 1:02}-{name[:6]}.html"
        write_atomically(file, page(about | {"axes": list(draw.axes.items()), "items": items}))
        yield file


def _embedded(_: int, speech: Media) -> str:
    """A phone opens one file, and none that lie beside it."""
    return "data:audio/flac;base64," + base64.b64encode(load_clip(speech.path).flac()).decode()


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


@dataclass
class Returned:
    """One file of votes, read and checked."""

    file: Path
    packet: str
    typed: str
    # Each as the store keeps a vote, without its rater.
    votes: list[Record]


def import_votes(grid: Grid, files: Sequence[Path], rater: str | None) -> list[str]:
    """Every file is checked before any vote is stored. Returns a line for each."""
    returned = [_read(grid, file) for file in files]
    names = {
        (vote["packet"], vote["typed"]): (vote["rater"], vote["modality"])
        for vote in grid.store.votes.values()
        if "packet" in vote
    }
    for own in (own for own in returned if own.votes):
        names.setdefault((own.packet, own.typed), _new_rater(own, rater, names))
    return [
        _store(grid, own, names.get((own.packet, own.typed), (own.typed,))[0]) for own in returned
    ]


def _new_rater(
    own: Returned, given: str | None, names: dict[tuple[str, str], tuple[str, str]]
) -> tuple[str, str]:
    """Two people of one name must not become one rater, nor one person two."""
    modality = own.votes[0]["modality"]
    is_known = (own.packet, own.typed) in names
    if not given and not is_known and (own.typed, modality) in names.values():
        raise InputError(
            f"{own.file}: '{own.typed}' has rated another packet already. Import this file alone, "
            "with --rater NAME: that name if it is the same person, and else a new one."
        )
    try:
        return checked_name(given or own.typed), modality
    except ValueError as error:
        raise InputError(f"--rater: {error}") from None


def _store(grid: Grid, own: Returned, rater: str) -> str:
    counts: Counter[str] = Counter()
    for vote in own.votes:
        standing = grid.store.votes.get((rater, vote["key"]))
        if standing and standing.get("cast_at", standing["at"]) >= vote["cast_at"]:
            counts["known"] += 1
        else:
            grid.store.add("vote", rater=rater, packet=own.packet, typed=own.typed, **vote)
            counts["changed" if standing else "new"] += 1
    line = f"{own.file}: {len(own.votes)} votes by {rater}; {counts['new']} new"
    line += f", {counts['changed']} corrected." if counts["changed"] else "."
    if n_stale := sum(not counted_sides(grid, vote) for vote in own.votes):
        line += (
            f" {n_stale} are on a reply or dialogue that has since been redone or removed. They "
            "are kept, and count only if that is undone."
        )
    return line


def _read(grid: Grid, file: Path) -> Returned:
    fix = 'Ask the rater for the file that "Download my votes" saves.'
    try:
        if file.stat().st_size > _LARGEST_FILE_MB * 1e6:
            raise ValueError
        sent: dict[str, Any] = json.loads(file.read_bytes())
        packet, typed = str(sent["packet"]), checked_name(sent["rater"])
        if not (key := grid.store.notes.get(digest("packet", packet))):
            raise InputError(
                f"{file}: these votes are for another study. {grid.study.file} has not made "
                "their packet; name the one that did with --study."
            )
        entries = {entry["key"]: entry for entry in key["entries"]}
        votes = [
            entries[name]
            | {
                "choices": checked_choices(vote["choices"], key["axes"]),
                "cast_at": float(vote["at"]),
            }
            for name, vote in sent["votes"].items()
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file}: not a whole file of votes. {fix}") from None
    return Returned(file, packet, typed, votes)

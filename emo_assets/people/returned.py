"""The votes that raters send back from their packets."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError
from emo_assets.people.ballots import Showing
from emo_assets.people.page import checked_choices, checked_name
from emo_assets.people.votes import Vote, counted, standing_votes, store_vote
from emo_assets.pipeline.grid import Grid
from emo_assets.records import digest
from emo_assets.store.journal import Record

_LARGEST_FILE_MB = 5
_IMPORT_ALONE = "Import this file alone, with --rater NAME"


@dataclass
class Returned:
    """One file of votes, read and checked."""

    file: Path
    packet: str
    typed: str
    # Each as the store keeps a vote, without its rater.
    votes: list[Record]

    def is_source_of(self, record: Showing) -> bool:
        return (record.get("packet"), record.get("typed")) == (self.packet, self.typed)


def import_votes(grid: Grid, files: Sequence[Path], given: str | None, replace: bool) -> list[str]:
    """Every file is checked before any vote is stored. Returns a line for each."""
    returned = [_read(grid, file) for file in files]
    known = [record for record in grid.store.votes.values() if record["choices"]]
    raters = []
    for own in returned:
        rater = _rater_of(own, given, known)
        if not replace:
            _refuse_overwriting(grid, own, rater)
        raters.append(rater)
        known += [_record(own, rater, vote) for vote in own.votes[:1]]
    return [_store(grid, own, rater) for own, rater in zip(returned, raters, strict=True)]


def _rater_of(own: Returned, given: str | None, known: Sequence[Record]) -> str:
    """Two people of one name must not become one rater, nor one person two."""
    if given:
        try:
            return checked_name(given)
        except ValueError as error:
            raise InputError(f"--rater: {error}") from None
    if earlier := next((record for record in known if own.is_source_of(record)), None):
        return earlier["rater"]
    for record in known if own.votes else []:
        if record.get("packet") == own.packet:
            raise InputError(
                f"{own.file}: its packet has come back from '{record['rater']}' already, and this "
                f"file says '{own.typed}'. {_IMPORT_ALONE}: the first if it is the same person, "
                "and else the second."
            )
        if (record["rater"], record["modality"]) == (own.typed, own.votes[0]["modality"]):
            where = "another packet" if "packet" in record else "at this machine"
            raise InputError(
                f"{own.file}: '{own.typed}' has rated {where} already. {_IMPORT_ALONE}: that name "
                "if it is the same person, and else a new one."
            )
    return own.typed


def _record(own: Returned, rater: str, vote: Record) -> Record:
    return vote | {"rater": rater, "packet": own.packet, "typed": own.typed}


def _weighed(grid: Grid, own: Returned, rater: str) -> list[tuple[str, Record, Vote | None]]:
    """Each vote of the file, with what it is to the rater's standing vote on those replies."""
    votes = standing_votes(grid, rater)
    has_come_before = any(
        own.is_source_of(record) and record["rater"] == rater and record["choices"]
        for record in grid.store.votes.values()
    )
    weighed = []
    for sent in own.votes:
        choices = None
        if vote := counted(grid, sent):
            standing = votes.get((rater, vote.key))
            entry = sent | {"models": [side.model for side in vote.sides]}
            choices = standing and standing.choices_as_in(entry)
        else:
            standing = None
        record = standing.record if standing else grid.store.votes.get((rater, sent["key"]))
        if not record or not record["choices"]:
            kind = "new"
        elif has_come_before and record.get("cast_at", record["at"]) >= sent["cast_at"]:
            kind = "known"
        elif own.is_source_of(record):
            kind = "corrected"
        else:
            kind = "known" if choices == sent["choices"] else "replaced"
        weighed.append((kind, sent, standing))
    return weighed


def _refuse_overwriting(grid: Grid, own: Returned, rater: str) -> None:
    if count := sum(kind == "replaced" for kind, _, _ in _weighed(grid, own, rater)):
        raise InputError(
            f"{own.file}: {count} of its votes differ from those that '{rater}' gave elsewhere on "
            "the same replies. Add --replace to put these in their place, or give another --rater."
        )


def _store(grid: Grid, own: Returned, rater: str) -> str:
    earlier_names = _move_to(grid, own, rater)
    counts: Counter[str] = Counter()
    for kind, sent, standing in _weighed(grid, own, rater):
        counts[kind] += 1
        if kind != "known":
            store_vote(grid, _record(own, rater, sent), standing)
    changes = [f"{counts[kind]} {kind}" for kind in ("corrected", "replaced") if counts[kind]]
    line = f"{own.file}: {len(own.votes)} votes by {rater}; "
    line += ", ".join([f"{counts['new']} new", *changes]) + "."
    if earlier_names:
        line += f" They no longer count for {' or '.join(sorted(earlier_names))}."
    if n_stale := sum(not counted(grid, vote) for vote in own.votes):
        line += (
            f" {n_stale} are on a reply or dialogue that has since been redone or removed. They "
            "are kept, and count only if that is undone."
        )
    return line


def _move_to(grid: Grid, own: Returned, rater: str) -> set[str]:
    """Gives the rater this source's votes that stand under other names, and returns those."""
    names = set()
    for record in list(grid.store.votes.values()):
        if own.is_source_of(record) and record["rater"] != rater and record["choices"]:
            names.add(record["rater"])
            fields = {name: value for name, value in record.items() if name != "type"}
            vote = counted(grid, record)
            if not vote or (rater, vote.key) not in standing_votes(grid, rater):
                store_vote(grid, fields | {"rater": rater}, None)
            store_vote(grid, fields | {"choices": {}}, vote)
    return names


def _read(grid: Grid, file: Path) -> Returned:
    fix = 'Ask the rater for the file that "Download my votes" saves.'
    try:
        if file.stat().st_size > _LARGEST_FILE_MB * 1e6:
            raise InputError(f"{file}: over the limit of {_LARGEST_FILE_MB} MB for votes. {fix}")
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
                "choices": checked_choices(vote["choices"], key["axes"], entries[name]),
                "cast_at": float(vote["at"]),
            }
            for name, vote in sent["votes"].items()
        ]
        if not all(math.isfinite(vote["cast_at"]) for vote in votes):
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file}: not a whole file of votes. {fix}") from None
    return Returned(file, packet, typed, votes)

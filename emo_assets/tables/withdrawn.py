"""The sentences that tables from before the gate had decided, and that it no longer allows."""

from pathlib import Path

from emo_assets.store.database import open_database
from emo_assets.store.files import read_json, write_atomically
from emo_assets.store.migrate import EARLIER_FINDINGS

TOLD = "withdrawn-findings.txt"


def _subject(finding: dict[str, object]) -> tuple[object, ...]:
    """What it is about, whichever side it names first."""
    models = {finding["model"], finding["opponent"]} if finding["kind"] != "leader" else set()
    variants = {finding["variant"], finding["baseline"]}
    judges = (finding[name] for name in ("kind", "judge", "modality", "axis", "text_judge"))
    is_on_sound = "in how it sounded" in str(finding["sentence"])
    return *judges, frozenset(models), frozenset(variants), is_on_sound


def _winner(finding: dict[str, object]) -> object:
    sides = ("model", "opponent") if finding["kind"] in ("pair", "leader") else ("verdict",) * 2
    return finding[sides[finding["verdict"] == "worse"]]


def take_withdrawn(data_dir: Path) -> list[str]:
    """Each with what stands in its place. Only the first to ask gets them."""
    if not (untold := data_dir / EARLIER_FINDINGS).exists():
        return []
    with open_database(data_dir) as database:
        current = {_subject(finding): finding for finding in database.dicts("FROM findings")}
    lines = []
    for earlier in read_json(untold):
        now = current.get(_subject(earlier))
        if not now or not now["is_decided"] or _winner(now) != _winner(earlier):
            instead = now["sentence"] if now else "The study no longer makes this comparison."
            lines.append(f"{earlier['sentence']} NOW: {instead}")
    if lines:
        write_atomically(data_dir / TOLD, "".join(f"{line}\n" for line in lines).encode())
    untold.unlink()
    return lines

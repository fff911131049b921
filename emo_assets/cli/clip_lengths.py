"""Foresees which spoken dialogues a model will not hear whole, before they are paid for."""

from collections.abc import Iterator

from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.records import Dialogue, Media


def long_clip_warnings(grid: Grid) -> Iterator[str]:
    limits = {
        name: limit
        for name, model in grid.study.active_models.items()
        if "audio" in model.inputs and not model.ears and (limit := model.engine.hearing_limit)
    }
    longest = _longest_clips(grid) if limits else []
    for name, limit in limits.items():
        if count := sum(seconds > limit for seconds in longest):
            yield (
                f"models.{name} hears {limit:g} s, and about {count} of {len(longest)} spoken "
                f"dialogues are longer (up to {max(longest):.0f} s). Those fail as too_long."
            )


def _longest_clips(grid: Grid) -> list[float]:
    """Each dialogue's longest clip: measured, or else at the pace of those that are made."""
    artifacts = grid.stage(Artifacts)
    spoken = grid.study.variants_of("audio")
    clips = {
        (dialogue, task, variant): artifacts.artifact(dialogue, task, variant).content
        for dialogue in grid.dialogues.values()
        for task in grid.study.tasks
        for variant in spoken
    }
    made = {
        key: clip.seconds for key, clip in clips.items() if isinstance(clip, Media) and clip.seconds
    }
    letters = sum(_letters(dialogue, task) for dialogue, task, _ in made)
    pace = letters / sum(made.values()) if letters else grid.study.wording.letters_per_second
    longest: dict[str, float] = {}
    for dialogue, task, variant in clips:
        seconds = made.get((dialogue, task, variant)) or _letters(dialogue, task) / pace
        longest[dialogue.id] = max(seconds, longest.get(dialogue.id, 0))
    return list(longest.values())


def _letters(dialogue: Dialogue, task: str) -> int:
    return sum(character.isalnum() for turn in dialogue.turns_for(task) for character in turn.text)

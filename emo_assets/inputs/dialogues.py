"""The dialogues of a study, in the order in which they are worked on."""

from collections import Counter
from collections.abc import Mapping, Sequence

from emo_assets.errors import InputError
from emo_assets.inputs import koed
from emo_assets.inputs.pool import HEADER, balanced_order, samples_from
from emo_assets.inputs.rows import read_rows
from emo_assets.judging.labels import mentions_label
from emo_assets.records import Sample
from emo_assets.study.schema import Study
from emo_assets.study.variants import VARIANTS


def study_samples(study: Study) -> tuple[list[Sample], list[str]]:
    """The samples in the order that they are worked on, and the categories to choose from."""
    declared = None if study.categories == "pool" else list(study.categories)
    if study.pool is None:
        return [], declared or []
    file = study.path(study.pool)
    if not file.exists():
        raise InputError(
            f"{study.file}: pool: {file} does not exist. Correct the path, or draw a pool with "
            f"`emo pool KoED.json --out {study.pool}`."
        )
    rows = list(read_rows(file, HEADER))
    if koed.is_koed(rows):
        raise InputError(
            f"{file}: this is KoED itself. Draw a pool with `emo pool {file.name} --out "
            "sample_pool.json`, and name that file in study.toml."
        )
    samples = samples_from(file, rows, declared)
    categories = declared or sorted({sample.category for sample in samples})
    if any(VARIANTS[name].emotional for name in study.variants):
        for category in {sample.category for sample in samples}:
            if not study.tone(category):
                raise InputError(
                    f"{study.file}: tones: audio-emotion needs a tone for '{category}'. "
                    f'Add [tones."{category}"] with an instruction.'
                )
    if study.per_category:
        samples = first_of_each(samples, dict.fromkeys(categories, study.per_category))
    return balanced_order(samples), categories


def holds_own_label(sample: Sample) -> bool:
    return mentions_label("\n".join(turn.text for turn in sample.turns), sample.category)


def first_of_each(samples: Sequence[Sample], sizes: Mapping[str, int]) -> list[Sample]:
    taken: Counter[str] = Counter()
    chosen = []
    for sample in samples:
        taken[sample.category] += 1
        if taken[sample.category] <= sizes[sample.category]:
            chosen.append(sample)
    return chosen

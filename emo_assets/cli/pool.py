"""`emo pool`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emo_assets.cli.options import assignments, encoding_option
from emo_assets.errors import InputError

if TYPE_CHECKING:
    from emo_assets.study.pool_layout import LabelEach


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path, dir_okay=False))
@click.option("--seed", default=0, show_default=True)
@click.option("--per-category", type=click.IntRange(min=1), help="Draw this many of each.")
@click.option(
    "--count",
    "counts",
    metavar="CATEGORY=N",
    multiple=True,
    callback=assignments,
    help="Draw N of one category. KoED's default is 10, and 8 for 정 and 한.",
)
@click.option(
    "--map",
    "labels",
    metavar="LABEL=CATEGORY",
    multiple=True,
    callback=assignments,
    help="Fill a category from this label of the source, in place of its usual ones.",
)
@click.option("--all", "keep_all", is_flag=True, help="Every usable dialogue, under its own label.")
@click.option(
    "--language",
    type=click.Choice(["ko", "en"]),
    default="ko",
    show_default=True,
    help="KoED's side, and the categories' names.",
)
@click.option("--parallel", is_flag=True, help="KoED's dialogues that are whole in both languages.")
@click.option("--exclude", metavar="ID", multiple=True, help="Leave this out. May be repeated.")
@click.option(
    "--column",
    "--columns",
    "columns",
    metavar="OURS=ITS",
    multiple=True,
    callback=assignments,
    help="The source's name for id, category, situation, turns, speaker, text, turn or audio.",
)
@click.option(
    "--label-each",
    type=click.Choice(["dialogue", "utterance"]),
    help="What a label is of. Default: as the labels show.",
)
@encoding_option
def pool(
    source: Path,
    out: Path,
    seed: int,
    per_category: int | None,
    counts: dict[str, str],
    labels: dict[str, str],
    keep_all: bool,
    language: str,
    parallel: bool,
    exclude: tuple[str, ...],
    columns: dict[str, str],
    label_each: "LabelEach | None",
    encoding: str | None,
) -> None:
    """Draw a pool from KoED.json, or convert your own file or audio folder.

    With the same seed, a larger draw contains the smaller one.
    """
    from emo_assets.pool.draw import draw_pool
    from emo_assets.pool.layout import table_in
    from emo_assets.pool.rows import clean
    from emo_assets.pool.writing import pool_json
    from emo_assets.store.files import write_atomically
    from emo_assets.study.language import built_in
    from emo_assets.study.pool_layout import Layout, checked_columns

    if out.resolve() == table_in(source).resolve():
        raise InputError(f"{out}: --out would overwrite the source. Name another file.")
    if not all(count.isdecimal() for count in counts.values()):
        raise InputError("--count: N must be a whole number, as in --count 정=12.")
    try:
        layout = Layout(checked_columns(columns), label_each)
    except ValueError as error:
        raise InputError(f"--column: {error}") from None
    draw = draw_pool(
        source,
        layout=layout,
        excluded=set(map(clean, exclude)),
        is_parallel=parallel,
        seed=seed,
        counts={category: int(count) for category, count in counts.items()},
        per_category=per_category,
        labels=labels,
        keep_all=keep_all,
        encoding=encoding,
        language=built_in(language),
    )
    folder, unpacked = out.absolute().parent, f"{out.stem}-audio"
    for dialogue in draw.dialogues:
        for recording in dialogue.recordings:
            if recording.data and not (file := folder / unpacked / recording.path.name).exists():
                write_atomically(file, recording.data)
    write_atomically(out, pool_json(draw.dialogues, folder, unpacked).encode())
    sizes = Counter(dialogue.category for dialogue in draw.dialogues)
    listed = ", ".join(f"{category} {size}" for category, size in sizes.items())
    click.echo(
        "\n".join([*draw.notes, f"Wrote {len(draw.dialogues)} dialogues to {out}: {listed}"])
    )

"""`emo pool`."""

from collections import Counter
from pathlib import Path

import click

from emo_assets.cli.options import encoding_option
from emo_assets.errors import InputError


def _assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    from emo_assets.pool.rows import clean

    pairs = [item.partition("=") for value in given for item in value.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {clean(name): clean(value) for name, _, value in pairs}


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
    callback=_assignments,
    help="Draw N of one category. KoED's default is 10, and 8 for 정 and 한.",
)
@click.option(
    "--map",
    "labels",
    metavar="LABEL=CATEGORY",
    multiple=True,
    callback=_assignments,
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
    encoding: str | None,
) -> None:
    """Draw a pool from KoED.json, or convert your own JSON, CSV or xlsx.

    With the same seed, a larger draw contains the smaller one.
    """
    from emo_assets.pool.draw import draw_pool
    from emo_assets.pool.reading import pool_json
    from emo_assets.store.files import write_atomically
    from emo_assets.study.language import built_in

    if out.resolve() == source.resolve():
        raise InputError(f"{out}: --out would overwrite the source. Name another file.")
    if not all(count.isdecimal() for count in counts.values()):
        raise InputError("--count: N must be a whole number, as in --count 정=12.")
    draw = draw_pool(
        source,
        seed=seed,
        counts={category: int(count) for category, count in counts.items()},
        per_category=per_category,
        labels=labels,
        keep_all=keep_all,
        encoding=encoding,
        language=built_in(language),
    )
    write_atomically(out, pool_json(draw.dialogues, out.absolute().parent).encode())
    sizes = Counter(dialogue.category for dialogue in draw.dialogues)
    listed = ", ".join(f"{category} {size}" for category, size in sizes.items())
    click.echo(
        "\n".join([*draw.notes, f"Wrote {len(draw.dialogues)} dialogues to {out}: {listed}"])
    )

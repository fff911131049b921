"""Options that several commands share."""

import unicodedata
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emo_assets.errors import WORK_LEFT, InputError, suggest

if TYPE_CHECKING:
    from emo_assets.study.schema import Study

Decorator = Callable[[Any], Any]


def _remember(context: click.Context, _: click.Parameter, file: Path | None) -> None:
    if file:
        context.meta["study"] = file


study_option: Decorator = click.option(
    "--study",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_remember,
    expose_value=False,
    help="The study file. Default: $EMO_STUDY, else ./study.toml.",
)
format_option: Decorator = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json", "markdown", "latex"]),
    default="table",
)
sample_option: Decorator = click.option(
    "--sample", "samples", metavar="ID", multiple=True, help="Only this dialogue. May be repeated."
)
encoding_option: Decorator = click.option(
    "--encoding", help="The file's encoding when it is not UTF-8, such as cp949."
)


def assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    from emo_assets.pool.rows import clean

    pairs = [item.partition("=") for value in given for item in value.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {clean(name): clean(value) for name, _, value in pairs}


def chosen_study() -> "Study":
    from emo_assets.study.load import load_study

    return load_study(click.get_current_context().meta.get("study"))


def changes_have_begun() -> None:
    """From here on an error ends with `WORK_LEFT`, since `BAD_INPUT` says that nothing changed."""
    click.get_current_context().meta["error_code"] = WORK_LEFT


def known(flag: str, given: Iterable[str], names: Collection[str]) -> tuple[str, ...]:
    """The names that were given, each once, if the study has them all."""
    chosen = tuple(dict.fromkeys(unicodedata.normalize("NFC", name) for name in given))
    for name in chosen:
        if name not in names:
            raise InputError(f"{flag}: the study has no '{name}' in use. {suggest(name, names)}")
    return chosen

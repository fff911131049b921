"""`emo plan`."""

from typing import TYPE_CHECKING

import click

from emo_assets.cli.options import chosen_study, format_option, known, sample_option, study_option
from emo_assets.cli.printing import print_table
from emo_assets.errors import InputError

if TYPE_CHECKING:
    from emo_assets.pipeline.grid import Grid


@click.command()
@click.option(
    "--detect",
    metavar="RATE",
    type=click.FloatRange(0, 1),
    help="Plan for as many dialogues as it takes to find this true win rate, such as 0.6.",
)
@format_option
@sample_option
@study_option
def plan(style: str, detect: float | None, samples: tuple[str, ...]) -> None:
    """Show the calls, cost and days that are left, and what an edit invalidates."""
    from emo_assets.pipeline.entries import entry_notices
    from emo_assets.pipeline.grid import Grid
    from emo_assets.pipeline.plan import invalidated, plan_table
    from emo_assets.pipeline.status import stage_notices

    grid = Grid(chosen_study(), only_reads=True)
    if detect is not None:
        return _plan_to_detect(grid, detect, style, samples)
    chosen = grid.tone_sets.with_their_sets(known("--sample", samples, grid.dialogues))
    print_table(plan_table(grid, chosen or None), style)
    if style == "table":
        print_table(invalidated(grid), title="Your edits make these results stale")
        click.echo("\nControls are part of the calls. A run needs fewer where replies")
        click.echo("turn out equal, and more where it retries.")
        if grid.study.stops_early:
            click.echo("`calls` is the most. `least_calls` is if each pair stops at its next look.")
    about_entries = [notice.text for notice in entry_notices(grid.store, grid.study)]
    for notice in (*about_entries, *stage_notices(grid)):
        click.echo(notice, err=True)
    for question in grid.questions():
        click.echo(question, err=True)


def _plan_to_detect(grid: "Grid", rate: float, style: str, samples: tuple[str, ...]) -> None:
    from emo_assets.pipeline.plan import plan_for
    from emo_assets.tables.findings.power import LEAST_PILOT, needs

    if samples:
        raise InputError("--detect plans for a whole study. Remove --sample.")
    if not 0.01 <= round(abs(rate - 0.5), 9) < 0.5:
        raise InputError(
            "--detect: give a win rate from 0.51 to 0.99. At 0.5, two models are equal."
        )
    by_judge = needs(grid.study, rate)
    n_clusters = max(need.n_dialogues for need in by_judge.values())
    n_dialogues = -(-n_clusters * len(grid.dialogues) // len(set(grid.clusters.values())))
    print_table(plan_for(grid, n_dialogues), style)
    unit = "dialogues" if n_dialogues == n_clusters else "clusters"
    lines = [f"\nTo decide a true win rate of {rate:g} four times in five:"]
    for judge, need in by_judge.items():
        basis = f"by the variance of its {need.n_pilot} so far"
        if not need.n_pilot:
            basis = f"at most. A pilot of {LEAST_PILOT} or more would measure the variance"
        lines.append(f"- {judge} needs {need.n_dialogues:,} {unit}, {basis}.")
    lines.append(f"The study has {len(grid.dialogues):,} dialogues. Stored answers are taken off.")
    lines.append("Fix the size now: growing a study until it decides makes false findings.")
    click.echo("\n".join(lines), err=style != "table")

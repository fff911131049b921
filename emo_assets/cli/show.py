"""`emo show`."""

from datetime import datetime

import click

from emo_assets.cli.exchanges import exchange_lines, print_labelled
from emo_assets.cli.options import chosen_study, known, study_option
from emo_assets.cli.printing import printable


@click.command()
@click.argument("sample")
@click.option("--only", metavar="NAME", multiple=True, help="Only this model or judge, or tts.")
@click.option("--variant", "variants", metavar="V", multiple=True, help="Only this variant.")
@study_option
def show(sample: str, only: tuple[str, ...], variants: tuple[str, ...]) -> None:
    """Print one dialogue's requests and replies, or what would be sent. Makes no call."""
    from emo_assets.calls.forecast import Forecast
    from emo_assets.pipeline.exchanges import Witness
    from emo_assets.pipeline.grid import Grid
    from emo_assets.store.store import is_of_earlier_format

    study = chosen_study()
    # The pictures that it names must outlast it, but that is no reason to upgrade a store.
    grid = Grid(study, only_reads=is_of_earlier_format(study.data_path))
    [sample] = known("SAMPLE", [sample], grid.dialogues)
    only = known("--only", only, [*study.active_models, *study.active_judges, "tts"])
    variants = known("--variant", variants, study.variants) or tuple(study.variants)
    witness, shown = Witness.afresh(grid, Forecast(grid.store)), set()
    for asset in grid.assets:
        for partition in (s for s in grid.partitions([asset], [sample]) if s.variant in variants):
            if not asset.name:
                grid.results(
                    partition, write=True
                )  # a picture costs nothing, and can then be opened
            for exchange in witness.look(partition)[1]:
                is_chosen = not only or asset.name in only or exchange.call.entry in only
                if not is_chosen or exchange.call.key in shown:
                    continue
                shown.add(exchange.call.key)
                made = exchange.made_at and datetime.fromtimestamp(exchange.made_at)
                when = f"made {made:%Y-%m-%d %H:%M}" if made else "not yet made"
                repeat = exchange.call.request.options.get("repeat", 1)
                which = f", repeat {repeat}" if repeat > 1 else ""
                click.echo(printable(f"{asset.label}, {partition.variant}{which}: {when}"))
                for label, text in exchange_lines(exchange):
                    print_labelled(label, text)
                print_labelled("raw" if exchange.answer else "failure", exchange.raw_reply or "")
                print_labelled(
                    "call_key", (exchange.answer and exchange.answer.call_key) or exchange.call.key
                )
                click.echo()
    if not shown:
        click.echo("The study has no call for that.")

"""Forest plots and confusion matrices, as SVG and as PDF."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from emo_assets.font import FONT_PATH
from emo_assets.report.formats import plain

COLOURS = {"better": "#0b6e4f", "worse": "#b3411e", "cannot tell": "#5b6470"}
MOST_ROWS = 60
_FONT_SIZE = 10
_ROW_INCHES = 0.27
_LINE_INCHES = 0.17
_LABEL_WIDTH = 48


class Estimate(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    verdict: str
    withheld: tuple[str, ...] = ()


@contextmanager
def _style() -> Iterator[None]:
    family = FontProperties(fname=FONT_PATH).get_name()
    if family not in fontManager.get_font_names():
        fontManager.addfont(FONT_PATH)
    settings = {
        "font.family": family,
        "font.size": _FONT_SIZE,
        # Outlines, so that Hangul survives on a machine or in a paper without the font.
        "svg.fonttype": "path",
        "svg.hashsalt": "emo",
        "text.parse_math": False,
        "axes.unicode_minus": False,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_file(figure: Figure, form: str) -> bytes:
    """`form` is svg or pdf. The same figure gives the same bytes."""
    undated = {"Date": None} if form == "svg" else {"CreationDate": None, "Producer": None}
    with _style():
        # As outlines: this font would be embedded as Type 3, which publishers refuse.
        for text in figure.findobj(Text) if form == "pdf" else []:
            text.set_path_effects([Normal()])
        figure.savefig(buffer := io.BytesIO(), format=form, metadata={"Creator": None, **undated})
    return buffer.getvalue()


def _short(label: str) -> str:
    return label if len(label := plain(label)) <= _LABEL_WIDTH else label[: _LABEL_WIDTH - 1] + "…"


def _inches(labels: Sequence[str]) -> float:
    """Measured here, since matplotlib's own layout would draw the figure twice."""
    sizes = (text_to_path.get_text_width_height_descent(s, FontProperties(), False) for s in labels)
    return max(width for width, _, _ in sizes) / 72


def forest(
    estimates: Sequence[Estimate],
    axis_label: str,
    neutral: float,
    limits: tuple[float, float] | None = None,
) -> Figure:
    with _style():
        # Wrapped and never cut: the end of a label names the opponent and the axis.
        lines = [textwrap.wrap(plain(e.label), _LABEL_WIDTH) or [""] for e in estimates]
        labels = list(map("\n".join, lines))
        left = _inches([line for label in lines for line in label]) + 0.25
        plot_height = (_ROW_INCHES + _LINE_INCHES * (max(map(len, lines)) - 1)) * len(estimates)
        width, height = left + 4.6, plot_height + 0.65
        figure = Figure((width, height))
        axes = figure.add_axes((left / width, 0.55 / height, 4.4 / width, plot_height / height))
        rows = range(len(estimates))
        _, values, lows, highs, verdicts, _ = zip(*estimates, strict=True)
        colours = [COLOURS[verdict] for verdict in verdicts]
        axes.axvline(neutral, color="#9aa1ab", linewidth=0.8, linestyle="--")
        axes.hlines(rows, lows, highs, colors=colours, linewidth=1.8)
        axes.scatter(values, rows, c=colours, s=28, zorder=3, clip_on=False)
        beside = axes.get_yaxis_transform()
        for row, label in zip(rows, labels, strict=True):
            axes.text(-0.03, row, label, transform=beside, ha="right", va="center")
        axes.set(ylim=(len(estimates) - 0.5, -0.5), yticks=[], xlabel=axis_label, xlim=limits)
        axes.spines[["top", "right", "left"]].set_visible(False)
        return figure


def confusion(
    panels: dict[str, dict[tuple[str, str], int]], true: Sequence[str], predicted: Sequence[str]
) -> Figure:
    """One panel per variant; `panels` counts by (true, predicted) category."""
    with _style():
        cell, margin = 0.3, _inches([_short(label) for label in predicted]) + 0.45
        panel = (cell * len(predicted) + margin, cell * len(true) + margin + 0.35)
        n_columns = min(len(panels), max(1, int(10.5 // panel[0])))
        n_rows = -(-len(panels) // n_columns)
        width, height = panel[0] * n_columns + 0.1, panel[1] * n_rows
        figure = Figure((width, height))
        for index, (variant, counts) in enumerate(panels.items()):
            x = index % n_columns * panel[0] + margin
            y = height - (index // n_columns + 1) * panel[1] + margin
            size = cell * len(predicted) / width, cell * len(true) / height
            axes = figure.add_axes((x / width, y / height, *size))
            matrix = [[counts.get((t, p), 0) for p in predicted] for t in true]
            peak = max(counts.values())
            axes.pcolor(matrix, cmap="Blues", vmin=0, vmax=peak)
            for (t, p), count in counts.items():
                place = predicted.index(p) + 0.5, true.index(t) + 0.5
                colour = "white" if count > peak * 0.6 else "black"
                axes.text(*place, str(count), ha="center", va="center", color=colour)
            for row, label in enumerate(true):
                axes.text(-0.2, row + 0.5, _short(label), ha="right", va="center")
            for column, label in enumerate(predicted):
                axes.text(
                    column + 0.5, len(true) + 0.2, _short(label), ha="center", va="top", rotation=90
                )
            axes.set(xticks=[], yticks=[], ylim=(len(true), 0))
            axes.set_title(variant, fontsize=_FONT_SIZE, y=1)
        return figure


def words_by_tone(cells: dict[tuple[str, str], tuple[float, str]], tones: Sequence[str]) -> Figure:
    """By the emotion of the words and the tone: a shade from 0 to 1, and a text."""
    present = {words for words, _ in cells}
    rows = [*(tone for tone in tones if tone in present), *sorted(present.difference(tones))]
    with _style():
        lines = [line for _, text in cells.values() for line in text.split("\n")]
        wide = max(0.7, _inches([_short(text) for text in (*lines, *tones)]) + 0.2)
        left, top = _inches([_short(label) for label in rows]) + 0.5, 0.55
        width, height = left + wide * len(tones) + 0.1, top + 0.45 * len(rows) + 0.1
        figure = Figure((width, height))
        size = wide * len(tones) / width, 0.45 * len(rows) / height
        axes = figure.add_axes((left / width, 0.1 / height, *size))
        shades = [[cells.get((words, tone), (0, ""))[0] for tone in tones] for words in rows]
        axes.pcolor(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
        for (words, tone), (shade, text) in cells.items():
            place = tones.index(tone) + 0.5, rows.index(words) + 0.5
            shown = "\n".join(map(_short, text.split("\n")))
            axes.text(
                *place, shown, ha="center", va="center", color="white" if shade > 0.6 else "black"
            )
        axes.set_xticks([n + 0.5 for n in range(len(tones))], list(map(_short, tones)))
        axes.set_yticks([n + 0.5 for n in range(len(rows))], list(map(_short, rows)))
        axes.set(ylim=(len(rows), 0), xlabel="tone", ylabel="words")
        axes.xaxis.set(ticks_position="top", label_position="top")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        return figure


def against_costs(quality: str, panels: dict[str, list[tuple[float, Estimate]]]) -> Figure:
    """A panel for each kind of cost, under its name, with each model's cost and quality."""
    with _style():
        width = 0.7 + 3.3 * len(panels)
        figure = Figure((width, 3.1))
        spacing = {"left": 0.7 / width, "right": 0.98, "bottom": 0.17, "top": 0.97, "wspace": 0.08}
        grid = figure.subplots(1, len(panels), sharey=True, squeeze=False, gridspec_kw=spacing)
        for axes, (name, points) in zip(grid[0], panels.items(), strict=True):
            most = max(cost for cost, _ in points) or 1
            for cost, own in points:
                axes.vlines(cost, own.low, own.high, color="#9aa1ab", linewidth=1.2)
                axes.scatter(cost, own.value, color=COLOURS[own.verdict], s=28, zorder=3)
                side = "right" if cost > 0.6 * most else "left"
                offset = (-6 if side == "right" else 6), 0
                axes.annotate(
                    _short(own.label),
                    (cost, own.value),
                    offset,
                    textcoords="offset points",
                    ha=side,
                    va="center",
                )
            axes.set(xlabel=name, xlim=(-0.05 * most, 1.08 * most))
            axes.locator_params(axis="x", nbins=4)
            axes.spines[["top", "right"]].set_visible(False)
        grid[0][0].set_ylabel(quality)
        return figure

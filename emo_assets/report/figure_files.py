"""Saves each figure once, however many pages show it."""

import re
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from emo_assets.report.figures import as_file
from emo_assets.report.paper import as_figure


class FigureFiles:
    def __init__(self, folder: Path, draws_pdf: bool = True) -> None:
        """Without `draws_pdf`, each PDF is an empty file."""
        self._folder, self._draws_pdf = folder, draws_pdf
        self._stems: dict[object, str] = {}
        self._latex = ["% Needs the package graphicx, and kotex for Hangul.\n"]

    def stem(self, name: str, content: object, caption: str, draw: Callable[[], Figure]) -> str:
        """`content` tells it from others of its name. The first to ask gives its words."""
        if (name, content) not in self._stems:
            slug = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
            stem = self._stems[name, content] = f"figures/{len(self._stems) + 1:02}-{slug}"
            (self._folder / "figures").mkdir(exist_ok=True)
            figure = draw()
            (self._folder / f"{stem}.svg").write_bytes(as_file(figure, "svg"))
            (self._folder / f"{stem}.pdf").write_bytes(
                as_file(figure, "pdf") if self._draws_pdf else b""
            )
            self._latex.append(as_figure(f"{stem}.pdf", caption))
            (self._folder / "figures" / "figures.tex").write_text("".join(self._latex), "utf-8")
        return self._stems[name, content]

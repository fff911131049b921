"""What the pages load: media, and data as scripts, since a local page may fetch no JSON."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from emo_assets.records import digest


class MediaLinks:
    """Links files where the disk allows it, so that the report is no second copy of them."""

    def __init__(self, folder: Path, data_dir: Path) -> None:
        self._folder = folder
        self.data_dir = data_dir
        self._names: dict[str, str | None] = {}

    def url(self, path: str | None) -> str | None:
        """None for a file that is not to be had."""
        if path and path not in self._names:
            self._names[path] = self._place(path)
        return self._names[path] if path else None

    def _place(self, path: str) -> str | None:
        if not Path(path).is_file():
            return None
        name = f"media/{digest(path.removeprefix(str(self.data_dir)))[:20]}{path[-4:]}"
        (self._folder / "media").mkdir(exist_ok=True)
        try:
            os.link(path, self._folder / name)
        except OSError:
            shutil.copyfile(path, self._folder / name)
        return name


class PackedMedia(MediaLinks):
    """In an export, whose folder `data` lies beside the report's."""

    def __init__(self, is_packed: Callable[[str], bool]) -> None:
        super().__init__(Path(), Path("data"))
        self._is_packed = is_packed

    @property
    def shown(self) -> list[str]:
        return [path for path, url in self._names.items() if url]

    def _place(self, path: str) -> str | None:
        return f"../{quote(path)}" if self._is_packed(path) else None


def write_script(folder: Path, name: str, variable: str, value: Any) -> None:
    (folder / "data").mkdir(exist_ok=True)
    encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    (folder / "data" / f"{name}.js").write_text(f"window.{variable}={encoded};", encoding="utf-8")

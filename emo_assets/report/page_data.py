"""What the pages load: media, and data as scripts, since a local page may fetch no JSON."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from emo_assets.records import digest


class MediaLinks:
    """Links files where the disk allows it, so that the report is no second copy of them."""

    def __init__(self, folder: Path, data_dir: Path) -> None:
        self._folder = folder
        self.data_dir = data_dir
        self._names: dict[str, str] = {}
        (folder / "media").mkdir()

    def url(self, path: str | None) -> str | None:
        if path and path not in self._names:
            name = f"media/{digest(path.removeprefix(str(self.data_dir)))[:20]}{path[-4:]}"
            try:
                os.link(path, self._folder / name)
            except OSError:
                shutil.copyfile(path, self._folder / name)
            self._names[path] = name
        return self._names[path] if path else None


def write_script(folder: Path, name: str, variable: str, value: Any) -> None:
    (folder / "data").mkdir(exist_ok=True)
    encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    (folder / "data" / f"{name}.js").write_text(f"window.{variable}={encoded};", encoding="utf-8")

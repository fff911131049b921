"""Finds a study and reads its TOML, without the slow import that validating it needs."""

import os
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from emo_assets.errors import InputError

STUDY_VARIABLE = "EMO_STUDY"


def find_study(given: Path | None = None) -> Path:
    return Path(given or os.environ.get(STUDY_VARIABLE) or "study.toml").resolve()


def data_dir_in(file: Path, table: dict[str, Any]) -> Path:
    return file.parent / Path(str(table.get("data_dir", "data"))).expanduser()


def data_dir_of(given: Path | None) -> Path:
    file = find_study(given)
    return data_dir_in(file, read_toml(file))


def imported_models_dir(data_dir: Path) -> Path:
    return data_dir / "store" / "imports" / "outputs"


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(unicodedata.normalize("NFC", file.read_text(encoding="utf-8-sig")))
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(
            f"{file}: no study file here. Name one with --study, or make one with `emo init DIR`."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it again as UTF-8.") from None
    except RecursionError:
        raise InputError(
            f"{file}: its brackets are nested too deeply to read. Close them."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{file}: not valid TOML: {error}. Put text in straight quotes, and use / in paths."
        ) from None

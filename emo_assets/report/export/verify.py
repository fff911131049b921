"""Verifies an export in a process of its own, which the export cannot make hang or take down."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from emo_assets.errors import BAD_INPUT, InputError
from emo_assets.progress import doing


class Verification(NamedTuple):
    summary: str
    problems: list[str]
    # The tables that could not be rebuilt, or differ.
    wrong_tables: list[str]


@doing("Rebuilding the export")
def verify_export(file: Path, limits_times: float = 1) -> Verification:
    # A missing file is named here, as any other command would name it.
    file.stat()
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-P", "-m", "emo_assets.report.export.inspection"]
        command += [str(file.resolve()), scratch, str(limits_times)]
        done = subprocess.run(command, cwd=scratch, capture_output=True, check=False)
        if done.returncode == 0:
            return Verification(*json.loads(Path(scratch, "outcome.json").read_bytes()))
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:500]
    if done.returncode == BAD_INPUT:
        raise InputError(f"{file}: {last_words}")
    raise InputError(f"{file}: it crashed the rebuild, so it is not verified. {last_words}".strip())

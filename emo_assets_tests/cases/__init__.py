"""Model-written inputs of the kinds that servers and models send, each with its right value."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent


def read(name):
    return [json.loads(line) for line in (FOLDER / name).read_text(encoding="utf-8").splitlines()]

"""A model whose weights a worker process loads, in a Python environment of its own if need be."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import JsonValue

from emo_assets.errors import InputError, WorkLeft
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.engine import Check, Positive, Site, Use
from emo_assets.providers.worker import ISOLATED, Worker, interpreter

_PROBE = """
import importlib.util, json, sys
missing = [name for name in sys.argv[2:] if not importlib.util.find_spec(name)]
cuda = sys.argv[1] == "gpu" and not missing and __import__("torch").cuda.is_available()
print(json.dumps({"missing": missing, "cuda": cuda}))
"""


class Local(OnDevice):
    DECISIVE: ClassVar[tuple[str, ...]] = ("model", "params", "dtype")
    MODULES: ClassVar[tuple[str, ...]] = ("torch", "transformers", "soundfile", "soxr", "PIL")
    # Whether its pins conflict with ours.
    NEEDS_OWN_PYTHON: ClassVar[bool] = False

    model: str
    params: dict[str, JsonValue] = {}
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    python: str | None = None
    timeout: Positive = 900

    @property
    def is_greedy(self) -> bool:
        tables = [self.params, *(v for v in self.params.values() if isinstance(v, dict))]
        return not any(t.get("do_sample") or t.get("thinker_do_sample") for t in tables)

    @property
    def requirements(self) -> Path:
        return ISOLATED / f"{self.kind}.txt"

    def weights_folder(self, site: Site) -> Path | None:
        folder = site.path(self.model)
        return folder if folder.is_dir() else None

    def loaded_commit(self) -> str | None:
        from huggingface_hub import try_to_load_from_cache

        # A path is no name on the hub.
        with suppress(ValueError, OSError):
            cached = try_to_load_from_cache(self.model, "config.json", revision=self.revision)
            return Path(cached).parent.name if isinstance(cached, str) else None
        return None

    def connect(self, site: Site) -> Worker:
        return Worker(site, self)

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        # Several entries often share one interpreter, and asking it takes seconds.
        key = self.python, self.MODULES
        if key not in site.memo:
            site.memo[key] = self._environment_problem(site)
        if not site.memo[key]:
            yield Check("ok", "its Python environment is complete")
        elif self.NEEDS_OWN_PYTHON or (self.python and self.requirements.exists()):
            yield Check("error", site.memo[key], f"Run `emo env {use.name}`.")
        else:
            yield Check(
                "error", site.memo[key], "Install them there, with a CUDA torch for `gpus`."
            )

    def _environment_problem(self, site: Site) -> str | None:
        python = interpreter(site, self)
        try:
            command = [str(python), "-c", _PROBE, "gpu" if site.gpus else "cpu", *self.MODULES]
            found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        except (OSError, subprocess.CalledProcessError, ValueError):
            return f"{python} does not run"
        if found["missing"]:
            return f"{python} lacks {', '.join(found['missing'])}"
        return f"the torch of {python} sees no GPU" if site.gpus and not found["cuda"] else None


def build_environment(site: Site, name: str, engine: object, base_python: str) -> Path:
    if not isinstance(engine, Local) or not engine.requirements.exists():
        kinds = " or ".join(sorted(file.stem for file in ISOLATED.glob("*.txt")))
        raise InputError(f"{name} is no entry of kind {kinds}.")
    if not engine.python:
        raise InputError(f'{name}: add python = "envs/{name}" first.')
    folder, requirements = site.path(engine.python), engine.requirements
    if folder.exists() and not (folder / "pyvenv.cfg").exists():
        raise InputError(f"{folder} is no virtual environment. Set `python` to a new folder.")
    try:
        subprocess.run([base_python, "-m", "venv", folder], check=True)
        python = interpreter(site, engine)
        subprocess.run(
            [python, "-m", "pip", "install", "-r", requirements], check=True, stdout=sys.stderr
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise WorkLeft(f"{folder} could not be built from {requirements}: {error}") from None
    return folder

"""A model whose weights a worker process loads, in a Python environment of its own if need be."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import JsonValue

from emo_assets.errors import InputError, WorkLeft
from emo_assets.providers import hub
from emo_assets.providers.base import Stopped
from emo_assets.providers.cards import VISIBLE, card_of
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.engine import Check, Positive, Site, Use
from emo_assets.providers.worker import ISOLATED, Worker, interpreter

# A build of torch may see a card for which it has no kernels, so it has to add two numbers there.
_PROBE = """
import importlib.util, json, sys, warnings
missing = [name for name in sys.argv[2:] if not importlib.util.find_spec(name)]
cuda = None
if sys.argv[1] == "gpu" and not missing:
    with warnings.catch_warnings(record=True) as said:
        try:
            import torch
            (torch.ones(1, device="cuda") + 1).item()
        except Exception as error:
            cuda = " ".join([str(each.message) for each in said] + [str(error)])
print(json.dumps({"missing": missing, "cuda": cuda}))
"""
_OTHER_TORCH = (
    "Give it `python`, and run `emo env {name} --torch-index URL`, with the index that PyTorch "
    "lists for this driver and card."
)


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
        snapshot = hub.cached_snapshot(self.model, self.revision)
        return snapshot.name if snapshot else None

    def connect(self, site: Site) -> Worker:
        return Worker(site, self)

    def fetch(self, site: Site, usual_voices: Sequence[str]) -> Iterator[str]:
        if not self.weights_folder(site):
            hub.download(self.model, self.revision)
            yield self.model

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        snapshot = hub.cached_snapshot(self.model, self.revision)
        if not self.weights_folder(site) and not (snapshot and hub.has_weights(snapshot)):
            yield hub.not_fetched(self.model)
        # Several entries often share one interpreter, and asking it takes seconds.
        key = self.python, self.MODULES
        if key not in site.memo:
            site.memo[key] = self._environment_problems(site)
        lack, cuda = site.memo[key]
        is_ours_to_build = self.requirements.exists()
        if lack and (self.NEEDS_OWN_PYTHON or (self.python and is_ours_to_build)):
            yield Check("error", lack, f"Run `emo env {use.name}`.")
        elif lack:
            yield Check("error", lack, "Install them there, with a CUDA torch for `gpus`.")
        elif cuda:
            fix = "Install the build of torch that PyTorch lists for this driver and card."
            yield Check(
                "error", cuda, _OTHER_TORCH.format(name=use.name) if is_ours_to_build else fix
            )
        else:
            yield Check("ok", "its Python environment is complete")

    def _environment_problems(self, site: Site) -> tuple[str | None, str | None]:
        """What it lacks, and why it cannot use the GPU."""
        python, environment = interpreter(site, self), dict(os.environ)
        # A card that is not there has a line of its own.
        with suppress(Stopped):
            environment |= {VISIBLE: card_of(site.gpus[0]).name} if site.gpus else {}
        try:
            command = [str(python), "-c", _PROBE, "gpu" if site.gpus else "cpu", *self.MODULES]
            done = subprocess.run(command, capture_output=True, check=True, env=environment)
            found = json.loads(done.stdout)
        except (OSError, subprocess.CalledProcessError, ValueError):
            return f"{python} does not run", None
        if found["missing"]:
            return f"{python} lacks {', '.join(found['missing'])}", None
        why = " ".join((found["cuda"] or "").split())[:500]
        return None, why and f"the torch of {python} cannot use the GPU: {why}"


def build_environment(
    site: Site, name: str, engine: object, base_python: str, torch_index: str | None
) -> Path:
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
        install: list[Path | str] = [python, "-m", "pip", "install"]
        if torch_index:
            # An older CUDA's index may end at an earlier release.
            pins = requirements.read_text("utf-8").splitlines()
            torches = [pin.replace("==", "<=") for pin in pins if pin.startswith("torch")]
            others = [pin for pin in pins if not pin.startswith(("torch", "#"))]
            anew = ["--force-reinstall", "--index-url", torch_index, *torches]
            subprocess.run([*install, *anew], check=True, stdout=sys.stderr)
        wanted = others if torch_index else ["-r", str(requirements)]
        subprocess.run([*install, *wanted], check=True, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise WorkLeft(f"{folder} could not be built from {requirements}: {error}") from None
    return folder

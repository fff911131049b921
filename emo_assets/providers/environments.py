"""Python environments for models whose pins conflict with ours and with each other's."""

import json
import subprocess
import sys
from pathlib import Path

from emo_assets.errors import InputError, WorkLeft
from emo_assets.providers.worker import ISOLATED, interpreter
from emo_assets.study.engines import Local
from emo_assets.study.schema import Study

_ALWAYS = ["torch", "transformers", "soundfile", "soxr", "PIL"]
_ALSO = {"qwen-omni": ["torchvision"], "minicpm-o": ["torchvision", "torchaudio", "vocos"]}
_BUILT = ("transformers", *_ALSO)
_PROBE = """
import importlib.util, json, sys
missing = [name for name in sys.argv[2:] if not importlib.util.find_spec(name)]
cuda = sys.argv[1] == "gpu" and not missing and __import__("torch").cuda.is_available()
print(json.dumps({"missing": missing, "cuda": cuda}))
"""


def build_environment(study: Study, name: str, base_python: str) -> Path:
    model = study.models.get(name) or study.judges.get(name)
    if not model or not isinstance(model.engine, Local) or model.engine.kind not in _BUILT:
        raise InputError(f"{study.file}: {name} is no entry of kind {' or '.join(_BUILT)}.")
    if not model.engine.python:
        raise InputError(f'{study.file}: {name}: add python = "envs/{name}" first.')
    folder = study.path(model.engine.python)
    if folder.exists() and not (folder / "pyvenv.cfg").exists():
        raise InputError(f"{folder} is no virtual environment. Set `python` to a new folder.")
    requirements = ISOLATED / f"{model.engine.kind}.txt"
    try:
        subprocess.run([base_python, "-m", "venv", folder], check=True)
        python = interpreter(study, model.engine)
        subprocess.run(
            [python, "-m", "pip", "install", "-r", requirements], check=True, stdout=sys.stderr
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise WorkLeft(f"{folder} could not be built from {requirements}: {error}") from None
    return folder


def environment_problem(study: Study, engine: Local) -> str | None:
    python = interpreter(study, engine)
    modules = [*_ALWAYS, *_ALSO.get(engine.kind, [])]
    try:
        command = [str(python), "-c", _PROBE, "gpu" if study.gpus else "cpu", *modules]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError, ValueError):
        return f"{python} does not run"
    if found["missing"]:
        return f"{python} lacks {', '.join(found['missing'])}"
    return f"the torch of {python} sees no GPU" if study.gpus and not found["cuda"] else None

"""Checks a study before anything is spent. It lists models, and never calls one."""

import importlib.util
import shutil
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from typing import NamedTuple

from emo_assets.calls.answers import Answers
from emo_assets.errors import InputError
from emo_assets.inputs.dialogues import study_samples
from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.devices import installed_gpus
from emo_assets.providers.environments import environment_problem
from emo_assets.providers.http_client import HttpProvider
from emo_assets.providers.lifetimes import RETIREMENTS, Retirement
from emo_assets.providers.media_bucket import MediaBucket
from emo_assets.providers.registry import custom_class
from emo_assets.providers.secrets import read_secret
from emo_assets.run.damage import losses
from emo_assets.run.entries import changed_entries, entry_notices, refuse_borrowed_answers
from emo_assets.stimuli.recordings import Recordings
from emo_assets.store.store import Store
from emo_assets.study import engines
from emo_assets.study.schema import Study

# A generous allowance for speech: stimuli, replies, and the raw form of each.
_BYTES_PER_DIALOGUE_AND_VARIANT = 5e6
_LEAST_FREE_BYTES = 1e9
_OPTIONAL = {"supertonic": "supertonic", "piper": "piper-tts"}


class Finding(NamedTuple):
    level: str
    place: str
    finding: str
    fix: str = ""


def examine(study: Study) -> Iterator[Finding]:
    n_samples = 0
    try:
        samples, _ = study_samples(study)
        Recordings(Store(study.data_path, only_reads=True)).check(study, samples)
        n_samples = len(samples)
        yield Finding("ok", "pool", f"{n_samples} dialogues")
    except InputError as error:
        yield Finding("error", "pool", "cannot be read", str(error))
    yield from _store(study)
    yield _disk(study, n_samples)
    yield from _gpus(study)
    yield from _known_traps(study)
    # Several entries often share one interpreter, and asking it takes seconds.
    problems: dict[tuple[str | None, str], str | None] = {}
    for place, engine in study.engines():
        try:
            if isinstance(engine, engines.Endpoint):
                yield from _retirement(place, engine.model, RETIREMENTS.get(engine.model))
                yield from _endpoint(place, engine)
            elif isinstance(engine, engines.Local):
                key = engine.python, engine.kind
                if key not in problems:
                    problems[key] = environment_problem(study, engine)
                yield _environment(place, engine, problems[key])
            elif isinstance(engine, engines.Custom):
                yield Finding("ok", place, f"{custom_class(study, engine).__name__} imports")
            elif engine.kind in _OPTIONAL and not importlib.util.find_spec(engine.kind):
                yield Finding(
                    "error", place, "not installed", f"pip install {_OPTIONAL[engine.kind]}"
                )
        except Stopped as stop:
            yield Finding("error", place, stop.cause.replace("_", " "), str(stop))


def _store(study: Study) -> Iterator[Finding]:
    try:
        store = Store(study.data_path, only_reads=True)
        for notice in (*losses(store), *entry_notices(store, study)):
            yield Finding("warning", *notice)
        refuse_borrowed_answers(store, study)
        for place, question in changed_entries(Answers(store), study).items():
            yield Finding("error", place, "another model may now answer for it", question)
    except InputError as error:
        yield Finding("error", "store", "cannot be used as it is", str(error))


def _disk(study: Study, n_samples: int) -> Finding:
    folder = next(path for path in (study.data_path, *study.data_path.parents) if path.exists())
    free = shutil.disk_usage(folder).free
    wanted = _LEAST_FREE_BYTES + n_samples * len(study.variants) * _BYTES_PER_DIALOGUE_AND_VARIANT
    sizes = f"{free / 1e9:.1f} GB free, about {wanted / 1e9:.1f} GB needed"
    if free < wanted:
        return Finding("error", "data_dir", sizes, "Free some space, or move data_dir.")
    return Finding("ok", "data_dir", sizes)


def _gpus(study: Study) -> Iterator[Finding]:
    local = [engine for _, engine in study.engines() if isinstance(engine, engines.Local)]
    present = installed_gpus() if local else {}
    # In a cluster the GPUs are on the workers' hosts, where this check is worth running too.
    level = "warning" if study.cluster else "error"
    for gpu in study.gpus if local else []:
        if gpu in present:
            yield Finding("ok", f"gpus: {gpu}", present[gpu])
        else:
            fix = f"Set gpus = {sorted(present)}, which is what nvidia-smi lists here."
            yield Finding(level, f"gpus: {gpu}", "no such GPU", fix)
    if present and not study.gpus:
        fix = f"Add gpus = {sorted(present)} to the top of study.toml."
        yield Finding("warning", "gpus", "models would run on the CPU", fix)


def _known_traps(study: Study) -> Iterator[Finding]:
    """Settings that load and run, and then fail or mislead in a way that is known."""
    for name, model in study.active_models.items():
        place, engine, speaks = f"models.{name}", model.engine, model.speaks and not model.voice
        if engine.kind == "minicpm-o" and speaks and not study.gpus:
            fix = 'Set `gpus`, or drop "audio" from its outputs.'
            yield Finding("error", place, "MiniCPM-o speaks only on a GPU", fix)
        if not isinstance(engine, engines.ChatEndpoint):
            continue
        if "qwen2.5-omni" in engine.model.lower() and speaks and not model.system:
            fix = "Set `system` as docs/providers.md shows."
            yield Finding("warning", place, "its speech needs its maker's system message", fix)
        if engine.storage and engine.storage.endpoint_url and not engine.storage.shared_with_server:
            finding = "signed URLs are too long for an OmniServe on MinIO or SeaweedFS"
            fix = "Put the bucket on OmniServe's store, and set storage.shared_with_server = true."
            yield Finding("warning", place, finding, fix)
    for name, judge in study.active_judges.items():
        is_vllm = getattr(judge.engine, "dialect", "").startswith("vllm")
        if is_vllm and judge.modality == "audio" and not judge.ears:
            finding = "vLLM may move both clips to the front of the prompt, away from their labels"
            yield Finding(
                "warning", f"judges.{name}", finding, "Serve with --interleave-mm-strings."
            )


def _environment(place: str, engine: engines.Local, problem: str | None) -> Finding:
    if not problem:
        return Finding("ok", place, "its Python environment is complete")
    if isinstance(engine, engines.Omni) or (
        isinstance(engine, engines.Transformers) and engine.python
    ):
        return Finding("error", place, problem, f"Run `emo env {place.partition('.')[2]}`.")
    return Finding("error", place, problem, "Install them there, with a CUDA torch for `gpus`.")


def _retirement(place: str, model: str, retirement: Retirement | None) -> Iterator[Finding]:
    if retirement:
        is_gone = retirement.on <= date.today()
        finding = f"{model} {'was retired' if is_gone else 'retires'} on {retirement.on}"
        yield Finding(
            "error" if is_gone else "warning", place, finding, f"Use {retirement.instead}."
        )


def _endpoint(place: str, endpoint: engines.Endpoint) -> Iterator[Finding]:
    if endpoint.key_variable:
        read_secret(endpoint.key_variable)
    if isinstance(endpoint, engines.ChatEndpoint) and endpoint.storage:
        MediaBucket(endpoint.storage).check()
    if isinstance(endpoint, engines.GeminiSpeech):
        # Only its compatible endpoint lists models in OpenAI's way.
        endpoint = endpoint.model_copy(update={"base_url": f"{endpoint.base_url}/openai"})
    try:
        with closing(HttpProvider(endpoint.model_copy(update={"timeout": 15}))) as client:
            cards = client.model_cards()
    except (CallFailed, Stopped) as failure:
        # A key may be good for calls, and not for the list of models.
        is_unlisted = "HTTP 403" in str(failure)
        if failure.cause in ("bad_key", "quota") and not is_unlisted:
            raise Stopped(failure.cause, str(failure)) from None
        if failure.cause in ("unreachable", "timeout"):
            fix = "Start its server, correct base_url, or set enabled = false."
            yield Finding("error", place, f"{endpoint.base_url} does not answer", fix)
            return
        if is_unlisted:
            fix = "`emo try` shows whether it may call one."
            yield Finding("warning", place, f"the key may not list models: {failure}", fix)
            return
        cards = {}
    if not cards:
        fix = "Check that base_url ends as the server's guide says, usually in /v1."
        yield Finding("warning", place, "the server answers but lists no models", fix)
    elif (card := cards.get(endpoint.model)) is None:
        fix = f"Set model to one of: {', '.join(list(cards)[:8])}."
        yield Finding("error", place, f"the server does not list {endpoint.model}", fix)
    else:
        yield Finding("ok", place, f"{endpoint.model} is served")
        if card.get("shutdown_date") and endpoint.model not in RETIREMENTS:
            retirement = Retirement(date.fromisoformat(card["shutdown_date"]), "its successor")
            yield from _retirement(place, endpoint.model, retirement)

"""Which weights a local model's name stands for today."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from emo_assets.records import digest
from emo_assets.store.files import sha256_of
from emo_assets.store.store import Store
from emo_assets.study.engines import Engine, Local
from emo_assets.study.schema import Study

# The weights, and what else decides an answer: settings, a tokenizer, a template and code.
_DECISIVE = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".json", ".model", ".jinja", ".py"}


def folder_fingerprint(study: Study, engine: Engine, store: Store) -> str | None:
    """None unless its model is a folder. A file is read again only when it has changed."""
    if not isinstance(engine, Local) or not (folder := study.path(engine.model)).is_dir():
        return None
    hashes = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix in _DECISIVE and file.is_file():
            stat = file.stat()
            key = digest("weights", str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            hashes[file.name] = store.derive(key, partial(sha256_of, file))
    return f"weights-{digest(hashes)[:16]}"


def cached_commit(engine: Engine) -> str | None:
    """Of a model on the hub, once a worker has loaded it."""
    if not isinstance(engine, Local):
        return None
    from huggingface_hub import try_to_load_from_cache

    # A path is no name on the hub.
    with suppress(ValueError, OSError):
        cached = try_to_load_from_cache(engine.model, "config.json", revision=engine.revision)
        return Path(cached).parent.name if isinstance(cached, str) else None
    return None

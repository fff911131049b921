"""Which weights a local model's name stands for today."""

from functools import partial

from emo_assets.providers.engine import Engine
from emo_assets.records import digest
from emo_assets.store.files import sha256_of
from emo_assets.store.store import Store
from emo_assets.study.schema import Study

# The weights, and what else decides an answer: settings, a tokenizer, a template and code.
_DECISIVE = {".safetensors", ".bin", ".pt", ".pth", ".gguf", ".json", ".model", ".jinja", ".py"}


def folder_fingerprint(study: Study, engine: Engine, store: Store) -> str | None:
    """None unless its model is a folder. A file is read again only when it has changed."""
    if not (folder := engine.weights_folder(study.site())):
        return None
    hashes = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix in _DECISIVE and file.is_file():
            stat = file.stat()
            key = digest("weights", str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            hashes[file.name] = store.derive(key, partial(sha256_of, file))
    return f"weights-{digest(hashes)[:16]}"

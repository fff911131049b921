"""Imported once by the process that every step is forked from, so that each need not."""

import gc
import importlib
import signal
from contextlib import suppress

from emo_assets.errors import InputError
from emo_assets.garbage import collect_rarely

collect_rarely()
# A scheduler's SIGTERM goes to every process. If this one died of it, the run would take its steps
# for dead while they wait for paid replies. It ends with its parent.
signal.signal(signal.SIGTERM, lambda *_: None)
runs = importlib.import_module("emo_assets.defs.private.runs")
for module in runs.STEP_MODULES:
    # They only save time, and another release of Dagster may have moved one.
    with suppress(ImportError):
        importlib.import_module(module)
for module in ("cli.main", "defs.event_log", "providers.openai_chat", "report.site"):
    importlib.import_module(f"emo_assets.{module}")
importlib.import_module("emo_assets.defs.private.migrations").read_migrations_once()
# If the study has just been edited into a wrong one, each step says so.
with suppress(InputError):
    job = importlib.import_module("emo_assets.defs.keys").Names().job
    importlib.import_module("emo_assets.definitions").defs.resolve_job_def(job)
importlib.import_module("openai")
# The first client loads the certificates, as the study's .env may name them.
with suppress(OSError):
    importlib.import_module("emo_assets.providers.http_client").new_client("").close()
# Otherwise a step's first collection would write to, and so copy, all these pages.
gc.freeze()

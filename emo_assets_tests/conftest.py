import os
import shutil
import signal
import uuid
from unittest.mock import patch

import pytest
from hypothesis import settings

from emo_assets.calls import retry
from emo_assets.garbage import collect_rarely
from emo_assets.tables import build
from emo_assets.tables.lineage import TableGraph
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import Lab

_LONGEST = ("test_planted_study.py", "test_run.py", "test_ui.py", "test_export.py")
_LONGEST += ("test_local_models.py", "test_gate.py", "test_changed_defaults.py")
_MAY_DOWNLOAD = ("test_local_models.py", "test_supertonic.py")

collect_rarely()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# Started as a background job, the tests would hand an ignored Ctrl-C on to what they interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests run side by side, and torch's threads would spin while they wait for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Huge pages, since loading a model is mostly page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# No test may reach the developer's own instance, study or accounts.
_KEYS = [f"{maker}_API_KEY" for maker in ("OPENAI", "GEMINI", "DASHSCOPE", "OPENROUTER")]
for name in ("DAGSTER_HOME", "EMO_STUDY", "CUDA_VISIBLE_DEVICES", *_KEYS):
    os.environ.pop(name, None)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("opt_in") or item.path.name in _MAY_DOWNLOAD:
            item.add_marker(
                pytest.mark.timeout(3_600 if item.get_closest_marker("opt_in") else 900)
            )
    # The long files start first, so that no core is idle while the last of them ends.
    items.sort(key=lambda item: item.path.name not in _LONGEST)


@pytest.fixture(scope="session", autouse=True)
def without_column_comments():
    """They take a fifth of a small build. A run in a process of its own still writes them."""
    with patch.object(TableGraph, "comment", lambda *_: None):
        yield


@pytest.fixture(scope="session", autouse=True)
def without_waiting_for_the_disk():
    """No test cuts the power, and a small table is built no faster by a second thread."""
    with patch.object(os, "fsync", lambda _: None), patch.dict(build._CONFIG, threads=1):
        yield


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """Loading a study puts its .env into the environment."""
    monkeypatch.setattr(retry, "FIRST_BACKOFF_SECONDS", 0.01)
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def endpoint():
    server = Endpoint()
    yield server
    server.close()


@pytest.fixture
def lab(tmp_path, endpoint):
    return Lab(tmp_path / "study", endpoint)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    server = Endpoint()
    # A run in this process points the environment at its own Dagster.
    with patch.dict(os.environ):
        yield Lab(tmp_path_factory.mktemp("study"), server)
    server.close()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # The shell draws no window around a page, and so opens one several times as fast.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=flags, chromium_sandbox=not is_root
        )


@pytest.fixture
def page(browser):
    """A page that reaches loopback and local files only."""
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        local = ("http://127.0.0.1:", "file:", "data:", "blob:")
        context.route(lambda url: not url.startswith(local), lambda route: route.abort())
        yield context.new_page()


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """An nvidia-smi that lists four GPUs, which no other test has. It gives their UUIDs."""
    uuids = [f"GPU-{uuid.uuid4()}" for _ in range(4)]
    lines = "".join(f"echo '{n}, {own}, RTX 3090, 24576 MiB'\n" for n, own in enumerate(uuids))
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{lines}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return uuids

"""A study in a scratch folder, wired to the fake endpoint."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from unittest.mock import MagicMock, patch

import pytest
import tomli_w
from click.testing import CliRunner

from emo_assets import bundle
from emo_assets.cli.main import emo
from emo_assets.defs import environment
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.settle import settle
from emo_assets.store.database import built_from, open_database
from emo_assets.study.language import built_in
from emo_assets.study.load import load_study
from emo_assets.tables.build import build
from emo_assets.tables.fingerprint import fingerprint
from emo_assets.tables.graph import sql_functions, table_graph
from emo_assets.tables.publish import publish_tables
from emo_assets.tables.raw import raw_sources

ROOT = Path(__file__).parent.parent
REFERENCE = Path(os.environ.get("EMO_REFERENCE") or ROOT.parent / "shared" / "reference")
EMO = str(Path(sys.executable).with_name("emo"))
needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the reference data is not here; set EMO_REFERENCE"
)
CATEGORIES = list(built_in("ko").categories)
RESULT_TABLES = ["outputs", "verdicts", "accuracy", "winrate_by_variant", "leaderboard"]


def bundled_dialogues(count, template="quickstart"):
    """One of each category in turn."""
    pool = json.loads(bundle.POOLS[template].read_text(encoding="utf-8"))
    ranks = [
        sum(s["category"] == sample["category"] for s in pool[:i]) for i, sample in enumerate(pool)
    ]
    return [pool[i] for i in sorted(range(len(pool)), key=ranks.__getitem__)][:count]


def english_dialogues(count):
    return bundled_dialogues(count, "english")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=60, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(every)
    return found


def tables_behind(sql):
    """Those that it names, and all that they read. None if it asks for the tables themselves."""
    if re.search("SHOW|duckdb_|meta\\.", sql):
        return None
    reads = {table.name: table.reads for table in table_graph().tables}
    words = set(re.findall(r"[\w.]+", sql))
    waiting = [name for name in reads if {name, name.removeprefix("main.")} & words]
    needed = set()
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed.add(name)
            waiting += reads.get(name, ())
    return needed


class Lab:
    """Edit `settings` and `pool` freely: they are saved before each action."""

    def __init__(self, folder, endpoint, dialogues=2):
        self.folder = folder
        self.endpoint = endpoint
        self.pool = bundled_dialogues(dialogues)
        self._built_from = None
        # The tables in the scratch database; or None, while the study's own is current.
        self._built = None
        self.settings = {
            "pool": "pool.json",
            "tasks": ["respond"],
            "variants": ["text-bare"],
            "models": {},
            "judges": {},
        }

    @property
    def file(self):
        return self.folder / "study.toml"

    @property
    def data(self):
        return self.folder / "data"

    def engine(self, model, **settings):
        return {"kind": "openai", "base_url": self.endpoint.url, "model": model} | settings

    def model(self, name, speaks=False, **settings):
        modalities = {
            "inputs": ["text", "image", "audio"],
            "outputs": ["text", "audio"][: 1 + speaks],
        }
        self.settings["models"][name] = self.engine(name) | modalities | settings
        return self.settings["models"][name]

    def judge(self, name, **settings):
        """Without controls unless they are asked for, so that its calls are easy to count."""
        self.settings["judges"][name] = self.engine(name) | {"controls": False} | settings
        return self.settings["judges"][name]

    def hosted_voice(self, **settings):
        self.settings["tts"] = self.engine("voice", kind="openai-speech") | settings

    def quick_voice(self):
        """eSpeak at a pace that makes well under half as much speech."""
        self.settings["tts"] = {"kind": "espeak", "words_per_minute": 350}

    def verdicts(self, rows):
        """Imports these, each a dict of an import's columns."""
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / f"verdicts-{len(list(self.folder.glob('verdicts-*')))}.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        done = self.cli("import", "verdicts", file)
        assert done.exit_code == 0, done.output
        return self

    def save(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.endpoint.learn(self.pool)
        files = {
            self.file: tomli_w.dumps(self.settings),
            self.folder / "pool.json": json.dumps(self.pool),
        }
        for file, text in files.items():
            if not file.exists() or file.read_text(encoding="utf-8") != text:
                file.write_text(text, encoding="utf-8")
        return self.file

    def study(self):
        return load_study(self.save())

    def grid(self):
        return Grid(self.study())

    def run(self):
        """Every step in turn, without Dagster. Returns the calls that the endpoint got."""
        self.endpoint.take()
        for _, group in groupby(self.grid().assets, key=lambda t: (t.stage, t.name)):
            grid = self.grid()
            list(settle(grid, list(grid.partitions(list(group)))))
        return self.endpoint.take()

    def results(self, stage):
        survey = self.grid().survey()
        return [
            result
            for partition, results in survey.items()
            if partition.asset.stage == stage
            for result in results
        ]

    def states(self, stage):
        return [(result.state.status, result.state.cause) for result in self.results(stage)]

    def table(self, sql):
        """The first query after a change builds only the tables that it reads, out of sight."""
        self.save()
        needed = tables_behind(sql)
        if self._files() != self._built_from:
            self._built = None
            is_whole = not needed or self.study().sql_path.exists()
            if is_whole:
                self.publish()
            else:
                self._build_only(needed)
        elif self._built is not None and not (needed and needed <= self._built):
            self.publish()
        self._built_from = self._files()
        with open_database(self.data if self._built is None else self._scratch) as database:
            return database.dicts(sql)

    def publish(self):
        publish_tables(self.study())
        self._built = None

    def _build_only(self, needed):
        grid = self.grid()
        survey = grid.survey()
        if built_from(self.data) == fingerprint(grid, survey):
            return
        tables = [table for table in table_graph().tables if table.name in needed]
        sources = {name: raw for name, raw in raw_sources(grid, survey).items() if name in needed}
        checks = [check for check in table_graph().checks if tables_behind(check.sql) <= needed]
        graph = replace(table_graph(), tables=tables, checks=checks)
        build(self._scratch, graph, sources, sql_functions(), "")
        self._built = needed

    @property
    def _scratch(self):
        return self.folder.with_name(f"{self.folder.name}-tables")

    def _files(self):
        stats = {path: path.lstat() for path in self.folder.rglob("*")}
        return {path: (stat.st_size, stat.st_ctime_ns) for path, stat in stats.items()}

    def values(self, sql):
        """The rows as tuples, or as bare values when there is one column."""
        rows = [tuple(row.values()) for row in self.table(sql)]
        return [row[0] if len(row) == 1 else row for row in rows]

    def main_tables(self):
        """The main tables, in a form that does not depend on where the study is."""
        self.publish()
        tables = {name: self.table(f"FROM {name}") for name in RESULT_TABLES}
        return json.loads(json.dumps(tables).replace(str(self.folder), ""))

    def cli(self, *arguments):
        """A command in this process. `emo run` needs one of its own: see `emo`."""
        command = ["--study", self.save(), *arguments]
        return CliRunner().invoke(emo, list(map(str, command)), catch_exceptions=False)

    def emo_here(self, *arguments, expect=0):
        """`emo run` with Dagster's steps in this process, in a third of the time."""
        import dagster as dg

        from emo_assets.defs.factory import build_definitions
        from emo_assets.defs.outcome import WORK_IS_LEFT
        from emo_assets.defs.private.runs import step_failures

        def execute(job, instance, **options):
            whole = build_definitions(self.study()).resolve_job_def(job.job_name)
            result = whole.execute_in_process(instance=instance, raise_on_error=False, **options)
            assert all(WORK_IS_LEFT in failure for failure in step_failures(result))
            return MagicMock(success=True)

        with patch.object(dg, "execute_job", execute), patch.object(environment, "CAN_FORK", False):
            done = self.cli(*arguments)
        assert done.exit_code == expect, done.output
        return done

    def plan(self):
        return {
            row["entry"]: row for row in json.loads(self.cli("plan", "--format", "json").stdout)
        }

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [EMO, "--study", self.save(), *map(str, arguments)]
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes | options)

    def emo(self, *arguments, expect=0):
        with self.start(*arguments) as process:
            out, err = process.communicate()
        assert process.returncode == expect, out + err
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

"""The package, away from its checkout."""

import os
import subprocess
import sys
import tomllib

import pytest

from emo_assets_tests.lab import EMO, ROOT, Lab


def shell(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    shell(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.opt_in)])
@pytest.mark.opt_in
def test_init_then_run(tmp_path, endpoint, source):
    site = tmp_path / "site"
    install = ["install", "--no-deps", "--no-compile", "--no-build-isolation", "--target", site]
    shell(sys.executable, "-m", "pip", *install, source(tmp_path))
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = shell(
        sys.executable, "-c", "from emo_assets import bundle; print(bundle.SQL_DIR)", **away
    )
    assert where.startswith(str(site))

    shell(site / "bin" / "emo", "init", "study", **away)
    lab = Lab(tmp_path / "study", endpoint)
    # The template's own models take minutes, so an endpoint stands in for them.
    lab.settings = tomllib.loads(lab.file.read_text()) | {"models": {}, "judges": {}}
    lab.settings["per_category"] = 1
    lab.model("good")
    lab.judge("faithful")
    assert "Judged by faithful" in shell(site / "bin" / "emo", "run", "--study", lab.save(), **away)
    assert (lab.data / "report" / "dialogues.js").exists()


def test_init_overwrites_nothing(lab):
    before = lab.save().read_text()
    assert lab.cli("init", lab.folder).exit_code == 2
    assert lab.file.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "shown"), [(["--help"], "Exit codes"), (["query", "SELECT 6 * 7"], "42")]
)
def test_help_and_query_import_nothing_heavy(lab, arguments, shown):
    lab.table("SELECT 1")
    command = [sys.executable, "-X", "importtime", EMO, "--study", lab.file, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert shown in done.stdout and "click" in imported
    assert not {"dagster", "torch", "pandas", "openai", "pydantic"} & imported

"""The package, away from its checkout."""

import os
import subprocess
import sys
import tomllib

import pytest

from emo_assets_tests.lab import ROOT, Lab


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


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_then_run(tmp_path, endpoint, source):
    site = tmp_path / "site"
    install = ["install", "--no-deps", "--no-build-isolation", "--target", site]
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
    lab.model("good")
    lab.judge("faithful")
    assert "Win rates" in shell(site / "bin" / "emo", "run", "--study", lab.save(), **away)
    assert (lab.data / "report" / "dialogues.js").exists()


def test_init_overwrites_nothing(lab):
    before = lab.save().read_text()
    assert lab.cli("init", lab.folder).exit_code == 2
    assert lab.file.read_text() == before


def test_help_and_query_import_nothing_heavy():
    code = "import sys, emo_assets.cli.main, emo_assets.store.database; print(*sys.modules)"
    assert not {"dagster", "torch", "pandas", "openai"} & set(
        shell(sys.executable, "-c", code).split()
    )

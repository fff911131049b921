import hashlib
import json
import random
import zipfile

import pytest
from click.testing import CliRunner

from emo_assets.cli.main import emo
from emo_assets_tests.findings.planted import matches
from emo_assets_tests.lab import bundled_dialogues

KEY = "sk-kept-from-every-export"


@pytest.fixture(scope="module")
def exported(module_lab):
    lab = module_lab
    lab.pool = [dialogue | {"source": "chat"} for dialogue in bundled_dialogues(4)]
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-neutral"]}
    lab.settings |= {"group_by": ["source"], "exclude_raters": ["Ahn Yuna"]}
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", variant_pairs="all")
    lab.judge("longer", modality="audio")
    lab.run()
    lab.verdicts(
        row
        for rater in ("Ahn Yuna", "Baek Minho")
        for row in matches(random.Random(0), "people", "good", "weak", 0.7, 4, rater=rater)
    )
    (lab.folder / "sql" / "marts").mkdir(parents=True)
    (lab.folder / "sql" / "marts" / "who.sql").write_text("SELECT rater AS name FROM raters")
    lab.settings["judges"]["faithful"]["api_key_env"] = "EXPORT_TEST_KEY"
    lab.settings["note"] = f"pasted by mistake: {KEY}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPORT_TEST_KEY", KEY)
        assert lab.cli("export", lab.folder / "study.zip").exit_code == 0
    return lab


def members(file):
    with zipfile.ZipFile(file) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def verified(lab, folder, changes=None, mends_checksums=True):
    files = members(lab.folder / "study.zip")
    manifest = json.loads(files["manifest.json"])
    for name, change in (changes or {}).items():
        changed = change(files[name])
        assert changed != files[name]
        files[name] = changed
        if mends_checksums:
            manifest["sha256"][name] = hashlib.sha256(changed).hexdigest()
    with zipfile.ZipFile(folder / "sent.zip", "w") as packed:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            packed.writestr(name, content)
    return CliRunner().invoke(emo, ["verify", str(folder / "sent.zip")], catch_exceptions=False)


def test_every_table_is_rebuilt_away_from_the_study(exported, tmp_path):
    exported.endpoint.take()
    done, n_tables = verified(exported, tmp_path), len(exported.values("SHOW TABLES"))
    assert done.stdout.startswith(f"The numbers match. {n_tables} tables"), done.stdout
    assert done.exit_code == 0 and exported.endpoint.take() == []


def test_it_holds_no_key_name_or_path_and_speech_only_if_asked(exported):
    files = members(exported.folder / "study.zip")
    everything = b"".join(files.values()).decode().lower()
    for private in (KEY, "yuna", "minho", str(exported.folder)):
        assert private not in everything
    assert not [name for name in files if name.endswith(".wav")]
    exported.cli("export", exported.folder / "speech.zip", "--speech")
    files = members(exported.folder / "speech.zip")
    paths = {json.loads(line)["audio_path"] for line in files["tables/outputs.jsonl"].splitlines()}
    assert paths - {None} and all(files[path].startswith(b"RIFF") for path in paths - {None})


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "tables/winrate_overall.jsonl",
            b'"winrate": 1.0',
            b'"winrate": 0.9',
            "winrate_overall differs",
        ),
        (
            "raw/verdicts.jsonl",
            b'"verdict": "1"',
            b'"verdict": "2"',
            "not what their raw reply says",
        ),
    ],
)
def test_an_altered_number_is_found_even_with_mended_checksums(
    exported, tmp_path, name, old, new, message
):
    done = verified(exported, tmp_path, {name: lambda content: content.replace(old, new, 1)})
    assert done.exit_code == 3 and message in done.stdout and "does NOT match" in done.stdout


def test_a_changed_file_is_named_and_an_exports_sql_reads_no_file(exported, tmp_path):
    (private := tmp_path / "private.txt").write_text("mine")
    reading = f"SELECT content AS name FROM read_text('{private}')".encode()
    done = verified(exported, tmp_path, {"sql/marts/who.sql": lambda _: reading}, False)
    assert "who.sql was changed" in done.stdout and "who could not be rebuilt" in done.stdout


def test_a_cut_file_gets_a_message(exported, tmp_path):
    (tmp_path / "cut.zip").write_bytes((exported.folder / "study.zip").read_bytes()[:5000])
    done = exported.cli("verify", tmp_path / "cut.zip")
    assert done.exit_code == 2 and "not a whole export" in done.stderr

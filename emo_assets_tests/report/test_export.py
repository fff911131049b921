import hashlib
import json
import math
import random
import shutil
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from emo_assets.cli.main import emo
from emo_assets.errors import InputError
from emo_assets.report.export.comparison import difference
from emo_assets.report.export.contents import as_json, rebuild, table_file
from emo_assets.report.export.inspection import Export
from emo_assets.report.export.limits import Limits
from emo_assets.store.database import open_database
from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import bundled_dialogues
from emo_assets_tests.tables.planted import matches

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
    lab.model("retired", model="hoarse", prompts={"respond": "A-RETIRED-PROMPT {dialogue}"})
    lab.settings["models"]["local"] = {
        "kind": "transformers",
        "model": "/srv/private lab/weights",
        "python": fake_python(lab.folder.parent),
    }
    lab.settings["judges"]["faithful"] |= {"controls": True, "anchor": "human"}
    lab.pool.append({"id": "gone", "category": "정", "turns": ["철회한 이야기", "철회한 대답"]})
    lab.run()
    lab.pool.pop()
    lab.settings["models"]["retired"]["enabled"] = False
    lab.run()
    lab.verdicts(
        row | {"reason": f"as {rater.upper()} said"}
        for rater in ("Ahn Yuna", "Baek Minho")
        for row in matches(random.Random(0), "people", "good", "weak", 0.7, 4, rater=rater)
    )
    (lab.folder / "sql" / "marts").mkdir(parents=True)
    (lab.folder / "sql" / "marts" / "who.sql").write_text(
        "-- For Baek Minho\nSELECT 'by ' || rater AS name FROM raters WHERE rater <> 'Ahn Yuna'"
    )
    (lab.folder / "ages.csv").write_text("age\n30\n")
    (lab.folder / "sql" / "marts" / "ages.sql").write_text("FROM 'ages.csv'")
    (lab.folder / "sql" / "marts" / "lot.sql").write_text("SELECT random() AS lot")
    lab.settings["judges"]["faithful"]["api_key_env"] = "EXPORT_TEST_KEY"
    lab.settings["note"] = f"pasted by mistake: {KEY}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPORT_TEST_KEY", KEY)
        done = lab.cli("export", lab.folder / "study.zip", "--speech")
    assert done.exit_code == 0, done.output
    assert "ages.sql is left out" in done.stderr and "lot.sql is left out" in done.stderr
    return lab


def members(file):
    with zipfile.ZipFile(file) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def doctored(lab, folder, changes=None, mends_checksums=True):
    """A change gives a member's new content, or None to remove it."""
    files = members(lab.folder / "study.zip")
    manifest = json.loads(files.pop("manifest.json"))
    for name, change in (changes or {}).items():
        changed = change(files.get(name))
        assert changed != files.pop(name, None)
        if mends_checksums:
            manifest["sha256"].pop(name, None)
        if changed is not None:
            files[name] = changed
            if mends_checksums:
                manifest["sha256"][name] = hashlib.sha256(changed).hexdigest()
    with zipfile.ZipFile(folder / "sent.zip", "w") as packed:
        for name, content in ({"manifest.json": json.dumps(manifest)} | files).items():
            packed.writestr(name, content)
    return folder / "sent.zip"


def verified(lab, folder, changes=None, mends_checksums=True, options=()):
    file = doctored(lab, folder, changes, mends_checksums)
    return CliRunner().invoke(emo, ["verify", str(file), *options], catch_exceptions=False)


def test_every_table_is_rebuilt_away_from_the_study(exported, tmp_path):
    exported.endpoint.take()
    done, n_tables = verified(exported, tmp_path), len(exported.values("SHOW TABLES")) - 2
    assert done.stdout.startswith(f"The numbers match. {n_tables} tables"), done.stdout
    assert done.exit_code == 0 and exported.endpoint.take() == []


def test_it_holds_only_what_the_study_uses_and_may_share(exported):
    files = members(exported.folder / "study.zip")
    texts = (content for name, content in files.items() if not name.startswith("data/"))
    everything = b"".join(texts).decode(errors="ignore").lower()
    for private in (KEY, "yuna", "minho", str(exported.folder.parent), "/srv", "철회", "retired"):
        assert private not in everything
    assert files["tables/who.jsonl"].strip() in (b'{"name": "by P1"}', b'{"name": "by P2"}')
    paths = {json.loads(line)["audio_path"] for line in files["tables/outputs.jsonl"].splitlines()}
    assert paths - {None} and all(files[path].startswith(b"RIFF") for path in paths - {None})


@pytest.fixture(scope="module")
def rebuilt(exported, tmp_path_factory):
    """Each table's rows in the export, and as they are rebuilt from it."""
    folder, tables = tmp_path_factory.mktemp("rebuilt"), {}
    with zipfile.ZipFile(exported.folder / "study.zip") as packed:
        export = Export(packed, Limits())
        export.unpack(folder)
        rebuild(folder, export.manifest["pool_columns"])
        with open_database(folder) as database:
            for (name,) in database.query("SHOW TABLES").rows:
                own = [json.loads(as_json(row)) for row in database.dicts(f"FROM {name}")]
                tables[name] = list(export.rows(table_file(name))), own
    return tables


@pytest.mark.opt_in
@settings(max_examples=400)
@given(st.data())
def test_any_change_to_any_published_number_is_caught(rebuilt, data):
    def numbers(row):
        return [column for column, value in row.items() if isinstance(value, int | float)]

    names = [name for name, (rows, _) in rebuilt.items() if any(map(numbers, rows))]
    rows, own = rebuilt[data.draw(st.sampled_from(names))]
    assert difference(rows[::-1], own) is None
    index = data.draw(st.sampled_from([n for n, row in enumerate(rows) if numbers(row)]))
    column = data.draw(st.sampled_from(numbers(row := rows[index])))
    value = row[column]
    others = st.one_of(st.floats(), st.integers(), st.booleans(), st.none(), st.just(str(value)))
    nudged = st.sampled_from([value + 1e-8 + abs(value) * 1e-7, value - 1])
    new = data.draw(st.one_of(nudged, others))
    assume(type(new) is not type(value) or not math.isclose(new, value, rel_tol=1e-8, abs_tol=2e-9))
    changes = [
        [row | {column: new}],
        [{name: row[name] for name in row if name != column}],
        [row | {"added": new}],
        [],
        [row, row],
    ]
    for change in changes:
        assert difference([*rows[:index], *change, *rows[index + 1 :]], own)


@pytest.mark.opt_in
def test_the_rebuilt_tables_say_what_must_be_there(exported, tmp_path):
    def without_first_winrate(content):
        first, *others = map(json.loads, content.splitlines())
        del first["winrate"]
        rows = [first, *(row | {"winrate": 0.123} for row in others)]
        return "".join(json.dumps(row) + "\n" for row in rows).encode()

    changes = {"tables/winrate_overall.jsonl": without_first_winrate}
    changes |= {"tables/findings.jsonl": lambda _: None, "tables/extra.jsonl": lambda _: b"{}"}
    done = verified(exported, tmp_path, changes)
    assert done.exit_code == 3
    for words in ("winrate_overall differs", "findings is missing", "extra could not be rebuilt"):
        assert words in done.stdout


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("raw/verdicts.jsonl", b"0" * 17_000_000, "over the limit of 16 MB"),
        ("manifest.json", b"[" * 100_000, "nested too deeply"),
        ("manifest.json", b'{"format": 1, "versions": {"emo-assets": "0.1.0"}}', "0.1.0"),
    ],
    ids=["line", "nesting", "format"],
)
@pytest.mark.opt_in
def test_a_hostile_file_is_refused_with_its_cause(exported, tmp_path, name, content, message):
    done = verified(exported, tmp_path, {name: lambda _: content})
    assert done.exit_code == 2 and message in done.stderr


def test_a_member_over_the_limit_is_not_unpacked(exported):
    refusal = pytest.raises(InputError, match=r"over the limit of 0\.01 MB")
    with zipfile.ZipFile(exported.folder / "study.zip") as packed, refusal:
        Export(packed, Limits(file_mb=0.01))


@pytest.mark.opt_in
def test_endless_sql_is_ended(exported, tmp_path):
    endless = b"SELECT sum(hash(range) % 2) FROM range(9999999999999)"
    changes = {"sql/marts/who.sql": lambda _: endless}
    done = verified(exported, tmp_path, changes, options=["--limits-times", "0.2"])
    assert done.exit_code == 2 and "runs for over the limit of 4 s" in done.stderr


@pytest.mark.opt_in
def test_a_verdict_that_its_judge_did_not_give_is_found(exported, tmp_path):
    changes = {"raw/verdicts.jsonl": lambda raw: raw.replace(b'verdict": "1"', b'verdict": "2"', 1)}
    done = verified(exported, tmp_path, changes)
    assert done.exit_code == 3 and "not what their raw reply says" in done.stdout


@pytest.mark.opt_in
def test_a_changed_file_is_named_and_an_exports_sql_reads_no_file(exported, tmp_path):
    (private := tmp_path / "private.txt").write_text("mine")
    reading = f"SELECT content AS name FROM read_text('{private}')".encode()
    done = verified(exported, tmp_path, {"sql/marts/who.sql": lambda _: reading}, False)
    assert "who.sql was changed" in done.stdout and "who could not be rebuilt" in done.stdout


def test_it_opens_as_a_report_whose_media_are_all_there(exported, tmp_path, page):
    shutil.unpack_archive(exported.folder / "study.zip", tmp_path)
    page.goto((tmp_path / "report" / "index.html").as_uri())
    assert "Compared are good, local and weak." in page.inner_text("#first")
    page.goto((tmp_path / "report" / "replies.html").as_uri() + "#model=good&task=respond")
    page.locator("article").first.wait_for()
    durations = page.locator("audio").evaluate_all(
        "players => Promise.all(players.map(p => p.play().then(() => p.duration)))"
    )
    assert len(durations) == 12 and min(durations) > 0.1


@pytest.mark.opt_in
def test_a_doctored_report_is_found_though_its_tables_are_right(exported, tmp_path):
    changes = {"report/index.html": lambda page: page.replace(b">cannot tell<", b">found<", 1)}
    done = verified(exported, tmp_path, changes)
    assert done.exit_code == 3 and "report/index.html is not what the tables give" in done.stdout


def test_a_cut_file_gets_a_message(exported, tmp_path):
    (tmp_path / "cut.zip").write_bytes((exported.folder / "study.zip").read_bytes()[:5000])
    done = exported.cli("verify", tmp_path / "cut.zip")
    assert done.exit_code == 2 and "not a whole export" in done.stderr

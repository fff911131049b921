"""56 dialogues through every stage, with a winner that the tables must recover."""

import json
from collections import Counter

import duckdb
import pytest

from emo_assets.study.variants import DEFAULT_VARIANTS
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import REFERENCE, Lab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[12, pytest.param(56, marks=pytest.mark.opt_in)])
def study(tmp_path_factory, request):
    """The larger has KoED's dialogues, where the reference data is present."""
    lab = Lab(tmp_path_factory.mktemp("study"), Endpoint(), request.param)
    request.addfinalizer(lab.endpoint.close)
    if REFERENCE.is_dir() and request.param == 56:
        lab.cli("pool", REFERENCE / "KoED.json", "--out", lab.folder / "drawn.json")
        lab.pool = json.loads((lab.folder / "drawn.json").read_text())
    lab.size = request.param
    lab.sizes = Counter(dialogue.category for dialogue in lab.grid().dialogues.values())
    lab.settings |= {"tasks": ["classify", "respond"], "variants": DEFAULT_VARIANTS}
    lab.quick_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True, inputs=["text", "audio"])
    lab.judge("faithful", anchor="human")
    lab.judge("first", pairs=[["good", "weak"]])
    lab.judge("listener", model="faithful", modality="audio")
    lab.first_run = lab.emo("run")
    lab.calls = lab.endpoint.take()
    return lab


def test_the_planted_winner_is_recovered(study):
    rows = study.values(
        "SELECT DISTINCT judge, model, opponent, n_samples, n_units, n_verdicts, winrate "
        "FROM winrate_overall WHERE model < opponent ORDER BY ALL"
    )
    n = study.size
    assert rows == [
        ("faithful", "good", "human", n, 4 * n, 8 * n, 1.0),
        ("faithful", "human", "weak", n, 3 * n, 6 * n, 1.0),
        ("first", "good", "weak", n, 3 * n, 6 * n, 0.5),
        ("listener", "good", "weak", n, 3 * n, 6 * n, 1.0),
    ]
    ranking = "SELECT model FROM leaderboard WHERE judge = 'faithful' AND axis = 'overall'"
    assert study.values(f"{ranking} ORDER BY rating DESC") == ["good", "human", "weak"]


def test_a_judge_that_always_says_1_is_seen_through(study):
    sql = "SELECT DISTINCT consistency, first_rate FROM judge_consistency WHERE judge = 'first'"
    assert study.values(sql) == [(0, 1)]


def test_accuracy_and_recall(study):
    rows = study.values(
        "SELECT model, n, n_unparsed, accuracy FROM accuracy WHERE variant = 'text-bare'"
    )
    # `weak` always says 슬픔, which is also the second gold label of some of KoED's dialogues.
    gold = study.values("SELECT gold_labels FROM samples")
    n, n_first = study.size, study.sizes["슬픔"]
    n_sad = sum("슬픔" in labels for labels in gold)
    assert rows == [("good", n, 0, 1.0), ("weak", n, 0, pytest.approx(n_sad / n))]
    weak = "WHERE model = 'weak' AND variant = 'text-bare'"
    f1 = study.values(f"SELECT f1 FROM category_recall {weak}")
    assert study.values(f"SELECT macro_f1 FROM accuracy {weak}") == [pytest.approx(sum(f1) / 6)]
    sad = f"SELECT recall, f1 FROM category_recall {weak} AND category = '슬픔'"
    assert study.values(sad) == [
        (1, pytest.approx(2 * n_first / (n_first + n - (n_sad - n_first))))
    ]
    recalled = study.values(f"SELECT category FROM category_recall {weak} AND recall > 0")
    assert set(recalled) == {labels[0] for labels in gold if "슬픔" in labels}
    assert study.values(f"SELECT DISTINCT predicted_category FROM confusion {weak}") == ["슬픔"]


def test_a_modality_that_a_model_lacks_is_unsupported_and_costs_no_call(study):
    sql = "SELECT DISTINCT model, variant, n_unsupported FROM coverage "
    sql += "WHERE stage = 'outputs' AND n_ok = 0"
    assert study.values(sql) == [("weak", "image-bare", study.size)]
    assert not [c for c in study.calls if c.model == "weak" and "image_url" in str(c.parts)[:600]]


def test_a_judge_is_blind_and_a_listener_gets_both_clips_and_no_text(study):
    judged = [call for call in study.calls if call.task == "judge"]
    assert not any("good" in call.text or "weak" in call.text for call in judged)
    heard = [call for call in judged if call.sounds]
    # To eSpeak, the tone of 중립 is the neutral one, so those dialogues share their calls.
    assert len(heard) == 2 * (3 * study.size - study.sizes["중립"])
    assert all(len(call.sounds) == 2 and "마음이 쓰였겠다" not in call.text for call in heard)


def test_no_request_is_made_twice_and_a_second_run_makes_none(study):
    assert len({call.digest for call in study.calls}) == len(study.calls)
    again = study.emo("run")
    assert "Nothing to do" in again.stderr and study.endpoint.take() == []
    assert again.stdout == study.first_run.stdout
    assert "good leads" in again.stdout and "good classifies better than" in again.stdout
    assert "first is DISTRUSTED" in again.stdout and "Judged by first" not in again.stdout


def test_the_plain_client_reads_every_table_and_each_column_has_a_comment(study):
    with duckdb.connect(study.data / "results.duckdb", read_only=True) as db:
        assert db.sql("SELECT count(*) FROM samples").fetchall() == [(study.size,)]
        bare = db.sql(
            "SELECT table_name, column_name FROM duckdb_columns() "
            "WHERE database_name = 'results' AND schema_name = 'main' AND comment IS NULL"
        )
        assert bare.fetchall() == []


@pytest.mark.opt_in
def test_its_export_is_small_and_verifies(study):
    study.cli("export", file := study.folder / "study.zip")
    assert file.stat().st_size < 20e6 and study.cli("verify", file).exit_code == 0


def test_query_formats(study):
    sql = "SELECT '=정' AS word, 0.5 AS rate, NULL AS absent"
    as_json = study.cli("query", sql, "--format", "json").stdout
    assert json.loads(as_json) == [{"word": "=정", "rate": 0.5, "absent": None}]
    assert study.cli("query", sql, "--format", "csv").stdout == "word,rate,absent\n'=정,0.5,\n"
    assert "| =정 | 0.5 |  |" in study.cli("query", sql, "--format", "markdown").stdout
    assert r"=정 & 0.5 &  \\" in study.cli("query", sql, "--format", "latex").stdout
    assert study.cli("query", "DROP TABLE samples").exit_code == 2

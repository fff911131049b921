"""From crossed tones and recordings to the finding on hearing."""

import csv
import json
import re

import pytest

from emo_assets_tests.fakes.endpoint import error
from emo_assets_tests.fakes.tones import PITCHES, heard, hum, respond, with_tones
from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import CATEGORIES

HEARING = "SELECT model, task, n_sets, hearing FROM hearing ORDER BY ALL"
FOUND = "SELECT model, judge, verdict, withheld FROM findings WHERE kind = 'hearing' ORDER BY ALL"


def crossed(lab, n_dialogues, tasks=("classify",)):
    lab.pool = [
        {
            "id": f"d{n}",
            "category": CATEGORIES[n % 4],
            "situation": "비밀",
            "turns": ["말" * (n + 1), "응"],
        }
        for n in range(n_dialogues)
    ]
    lab.settings |= {"crossed_tones": list(PITCHES), "tasks": list(tasks), "variants": []}
    lab.settings["pause_seconds"] = 0.1
    return with_tones(lab)


@pytest.fixture(scope="module")
def study(module_lab):
    lab = crossed(module_lab, 10, ["classify", "respond"])
    lab.settings["audio_situation"] = True
    lab.model("listener", speaks=True)
    lab.model("reader")
    lab.judge("attentive", hearing=True, controls=True, tone_pairs=2)
    lab.planned = {entry: row["calls"] for entry, row in lab.plan().items()}
    lab.calls = lab.run()
    lab.cli("report")
    return lab


def test_a_listener_has_1_and_a_reader_0_in_both_tasks(study):
    assert study.values(HEARING) == [
        ("listener", "classify", 10, 1),
        ("listener", "respond", 10, 1),
        ("reader", "classify", 10, 0),
        ("reader", "respond", 10, 0),
    ]
    assert [row[2:] for row in study.values(FOUND)] == [("better", None)] * 2 + [
        ("cannot tell", None)
    ] * 2
    undecided = study.values("SELECT sentence FROM findings WHERE model = 'reader'")
    assert all(re.search(r"allow a hearing of at most \+0\.[23]", text) for text in undecided)
    conflicts = "SELECT n_conflicts, follows_voice, follows_words FROM voice_or_words"
    assert study.values(f"{conflicts} WHERE model = 'listener'") == [(24, 1, 0)]


def test_the_plan_is_what_was_asked_but_for_identical_replies(study):
    n_judged = sum(call.model == "attentive" for call in study.calls)
    # Two pairs of each set, told as either tone, in both orders; and twenty controls in both.
    assert (study.planned["judges.attentive"], n_judged) == (2 * 80 + 40, 80 + 40)
    assert study.planned["tts"] == sum(call.task == "speak" for call in study.calls) == 41
    assert study.run() == []


def test_nothing_but_the_sound_gives_the_tone_away_and_the_listener_stays_neutral(study):
    prompts = {(call.task, call.text) for call in study.calls if call.model == "listener"}
    assert len(prompts) == 2 and "비밀" not in str(prompts)
    names = " ".join(path.name for path in (study.data / "artifacts").rglob("*"))
    assert "d0-crossed-4.wav" in names and not re.search("[가-힣]", names)
    [answer] = (call for call in study.calls if call.task == "speak" and call.text == "응")
    assert "naturally" in answer.body["instructions"]


def test_the_tones_are_checked_in_the_stimuli_and_in_spoken_replies(study):
    checks = study.values(
        "SELECT model, task, accuracy, is_separable, separated_by FROM tone_checks"
    )
    assert [row[:2] for row in checks] == [
        ("(stimuli)", "classify"),
        ("(stimuli)", "respond"),
        ("listener", "respond"),
    ]
    assert all(row[3] and "pitch" in row[4] and "rate" not in row[4] for row in checks)
    assert study.values("SELECT standing, n_units, rate FROM tone_judges") == [("trusted", 20, 1)]
    assert study.values("FROM accuracy") == study.values("FROM winrate_overall") == []


@pytest.mark.opt_in
def test_the_export_is_verified(study):
    study.cli("export", export := study.folder.parent / "hearing.zip")
    assert study.cli("verify", export).exit_code == 0


def test_a_sets_page_plays_each_tone_beside_its_replies(study, page):
    page.goto((study.data / "report" / "index.html").as_uri())
    assert page.locator("#first .forest").get_by_text("the script").is_visible()
    assert page.locator("img[src*=words-by-tone]").count() == 4
    page.get_by_role("link", name="Listen to the same words").click()
    page.get_by_role("button", name="Next").click()
    page.get_by_text("A: 말말\n").wait_for()
    assert page.locator("svg.pitch path.own").count() == 8
    last = page.locator(".ruling").last
    assert "분노 같네" in last.inner_text() and last.locator("audio").count() == 2
    sources = page.locator("audio").evaluate_all("all => all.map(a => a.getAttribute('src'))")
    assert all((study.data / "report" / source).is_file() for source in sources)


def test_a_judge_that_ignores_the_tone_finds_nothing_and_is_caught(lab):
    crossed(lab, 5, ["respond"]).model("listener")
    lab.settings["judges"]["long"] = {"kind": "longer", "hearing": True}
    lab.run()
    assert lab.values(HEARING) == [("listener", "respond", 5, 0)]
    assert lab.values(FOUND) == [("listener", "long", "cannot tell", "failed_judge")]


def test_findings_on_tones_that_do_not_differ_are_withheld_for_audio_emotion_too(lab):
    crossed(lab, 12).settings["variants"] = ["audio-neutral", "audio-emotion"]

    def in_one_tone(call):
        if call.task == "speak":
            call.body["input"] += " " * len(call.body["instructions"])
            call.body["instructions"] = ""
        return respond(call)

    lab.endpoint.override = in_one_tone
    lab.model("listener")
    lab.run()
    withheld = "SELECT kind, variant FROM findings WHERE withheld = 'inseparable_tones'"
    assert lab.values(withheld) == [("hearing", "audio-crossed"), ("contrast", "audio-emotion")]


def test_only_whole_sets_count_and_a_twin_gives_the_gain(lab):
    crossed(lab, 11).model("listener")
    ears = {"model": "ears", "python": fake_python(lab.folder.parent)}
    twin = {"from": "audio-crossed", "steps": [{"kind": "transcribe", "ears": ears}]}
    lab.settings["derived_variants"] = {"twin": twin}
    lab.settings["variants"] = ["audio-crossed"]
    lost = []

    def loses_one(call):
        if (
            call.sounds
            and heard(call.sounds[0])[0] == "분노"
            and call.digest in (lost or [call.digest])
        ):
            lost.append(call.digest)
            return error(400)
        return respond(call)

    lab.endpoint.override = loses_one
    lab.settings["models"]["listener"]["concurrency"] = 1
    lab.run()
    rows = "SELECT variant, n_sets, hearing FROM hearing ORDER BY 1"
    assert lab.values(rows) == [("audio-crossed", 10, 1), ("twin", 11, 0)]
    gains = "SELECT variant, baseline, is_transcript, n_sets, gain FROM hearing_gains"
    assert lab.values(gains) == [("audio-crossed", "twin", True, 10, 1)]
    assert lab.values("SELECT variant, n, accuracy FROM accuracy") == [("audio-crossed", 43, 1)]
    said = " ".join(lab.values("SELECT sentence FROM findings WHERE is_decided"))
    assert "10 of 11 sets" in said and "more in audio-crossed than in its transcript" in said


def test_reordered_tones_keep_their_speech_and_gemini_styles_each_turn(lab):
    crossed(lab, 1).model("listener")
    lab.run()
    lab.settings["crossed_tones"].reverse()
    assert {call.task for call in lab.run()} == {"classify"}
    assert lab.values(HEARING) == [("listener", "classify", 1, 1)]
    lab.hosted_voice(kind="gemini-tts", whole_dialogue=True)
    lab.endpoint.override = lambda call: error(400)
    styles = [
        [p["speech_metadata"]["style"] for p in c.body["contents"][0]["parts"]] for c in lab.run()
    ]
    assert [len(set(turn)) for turn in zip(*styles, strict=True)] == [4, 1]


@pytest.fixture
def recorded(lab):
    (folder := lab.folder / "speech").mkdir(parents=True)
    rows = [("file_name", "actor", "text", "emotion", "situation")]
    for actor in "abc":
        for line in ("가", "나나"):
            for tone, hertz in PITCHES.items():
                name = f"{actor}{line}{tone}.wav"
                (folder / name).write_bytes(hum(hertz, 0.3 * len(line), name))
                rows.append((name, actor, line + "!" * (tone == "분노"), tone, f"{tone} 상황"))
    with (folder / "metadata.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows[:-1])
    lab.settings |= {"pool": "speech", "same_words": ["actor", "line"], "audio_situation": True}
    lab.settings["tasks"] = ["classify", "respond"]
    text = (folder / "metadata.csv").read_text().splitlines()
    lines = ["line", *(row[2].rstrip("!") for row in rows[1:-1])]
    (folder / "metadata.csv").write_text(
        "".join(f"{a},{b}\n" for a, b in zip(text, lines, strict=True))
    )
    del lab.settings["variants"]
    return with_tones(lab)


def test_recordings_of_single_utterances_make_sets_for_both_tasks(recorded):
    recorded.model("listener")
    recorded.judge("attentive", hearing=True, controls=True, tone_pairs=[["중립", "슬픔"]])
    recorded.settings["cluster_by"] = "actor"
    notices = recorded.cli("plan").stderr
    assert "3 recording(s)" in notices and re.search(r"of c나나\w+\.wav lacks \w+\.", notices)
    assert "a가중립.wav" in recorded.values("SELECT recording_file FROM samples")
    first = recorded.results("outputs")[0].dialogue.id
    assert (
        json.loads(recorded.cli("plan", "--sample", first, "--format", "json").stdout)[1]["calls"]
        == 8
    )
    asked = [call.text for call in recorded.run() if call.model == "listener"]
    assert not any("상황" in text for text in asked)
    assert sum("기쁨, 슬픔, 분노, 중립" in text for text in asked) == len(asked) / 2
    rows = recorded.values("SELECT task, n_sets, n_clusters, hearing, p_value FROM hearing")
    # The sets of one actor are permuted together.
    assert rows == [
        ("classify", 5, 3, 1, pytest.approx(2 / 24**3, abs=1e-8)),
        ("respond", 5, 3, 1, 2 / 2**3),
    ]


def test_a_probe_waits_for_every_clip_and_is_marked_as_fitted(recorded):
    recorded.settings["models"]["probe"] = {"kind": "probe", "python": fake_python(recorded.folder)}
    assert recorded.plan()["models.probe"]["calls"] == 23
    assert recorded.cli("try", "probe").exit_code == 0
    assert {status for status, _ in recorded.states("outputs")} == {"pending"}
    recorded.run()
    assert recorded.values("SELECT hearing, is_fitted FROM hearing") == [(1, True)]
    assert "fitted on the other clips" in recorded.values("SELECT sentence FROM findings")[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"same_words": ["actor"]}, "their words differ"),
        ({"same_words": ["actr", "line"]}, "Did you mean 'actor'"),
        ({"same_words": ["id"]}, "no recordings that share id"),
        ({"crossed_tones": ["기쁨"]}, "one tone crosses nothing"),
        ({"crossed_tones": ["기쁨", "설렘"]}, 'add [tones."설렘"]'),
        ({"variants": ["audio-crossed"]}, "Set crossed_tones"),
        ({"same_words": [], "judges": {"j": {"kind": "longer", "hearing": True}}}, "several tones"),
        (
            {"judges": {"j": {"kind": "longer", "hearing": True, "tone_pairs": [["정", "기쁨"]]}}},
            "no tone",
        ),
        ({"models": {"p": {"kind": "probe", "inputs": ["text"]}}}, "only listens"),
    ],
)
def test_what_cannot_make_sets_is_refused(recorded, settings, words):
    recorded.settings |= settings
    refused = recorded.cli("plan")
    assert refused.exit_code == 2 and words in refused.stderr


def test_answers_are_imported_from_a_table_and_stay_with_their_tone(lab):
    crossed(lab, 1).save()
    file = lab.folder / "answers.csv"
    rows = "".join(f"d0,{tone},{tone}입니다,elsewhere\n" for tone in PITCHES)
    file.write_text(f"clip,tone,answer,model\n{rows}d0,중립,기쁨,elsewhere\n")
    assert "--column sample_id=NAME" in lab.cli("import", "answers", file).stderr
    command = "import", "answers", file, "--column", "sample_id=clip"
    assert "row 6: elsewhere already has another" in lab.cli(*command).stderr
    assert not (lab.data / "store").exists()
    file.write_text(f"clip,tone,answer,model\n{rows}")
    assert "4 of elsewhere" in lab.cli(*command).output
    assert lab.values(HEARING) == [("elsewhere", "classify", 1, 1)]
    lab.settings["crossed_tones"].reverse()
    assert set(lab.states("outputs")) == {("failed", "not_imported")}


@pytest.mark.opt_in
def test_a_judge_of_tone_and_a_scorer_run_in_dagster(lab):
    crossed(lab, 3, ["classify", "respond"]).settings["variants"] = ["text-bare"]
    lab.model("listener")
    lab.judge("attentive", hearing=True, pairs=[])
    lab.judge("faithful", mode="score")
    lab.emo("run")
    assert [row[3] for row in lab.values(HEARING)] == [1, 1]
    assert lab.values("SELECT count(*) FROM scores WHERE axis = 'overall' AND score > 0") == [6]

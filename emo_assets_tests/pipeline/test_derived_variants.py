"""Variants that a user defines, from study.toml and a module beside it."""

import io

import numpy as np
import pytest
import soundfile

from emo_assets.audio import load_clip
from emo_assets.defs.factory import build_definitions
from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import CATEGORIES, bundled_dialogues

NOISE, TELEPHONE = {"kind": "noise", "snr_db": 10}, {"kind": "telephone"}
HINT = {"kind": "python", "function": "lab:hint"}


def derive(lab, name, source, *steps, **keys):
    table = {"from": source, "steps": list(steps), **keys}
    lab.settings.setdefault("derived_variants", {})[name] = table
    return table


def module(lab, code):
    lab.save().with_name("lab.py").write_text(code, "utf-8")


def contents(lab):
    return {result.variant: result.content for result in lab.results("artifacts")}


@pytest.fixture
def spoken(lab):
    lab.pool = lab.pool[:1]
    lab.settings |= {"variants": ["audio-neutral"], "tasks": ["classify"]}
    lab.hosted_voice()
    return lab


def power(clip, low, high):
    hertz = np.fft.rfftfreq(len(clip.samples), 1 / clip.rate)
    return np.mean(np.abs(np.fft.rfft(clip.floats))[(low < hertz) & (hertz < high)] ** 2)


def test_each_audio_step_does_what_it_says(spoken):
    derive(spoken, "noisy", "audio-neutral", NOISE)
    derive(spoken, "phone", "audio-neutral", TELEPHONE)
    derive(spoken, "fast", "audio-neutral", {"kind": "speed", "factor": 1.25})
    derive(spoken, "soft", "audio-neutral", {"kind": "python", "function": "lab:halve"})
    module(spoken, "def halve(samples, rate):\n    return samples / 2\n")
    spoken.run()
    clips = {name: load_clip(media.path) for name, media in contents(spoken).items()}
    clean = clips["audio-neutral"]
    noise = clips["noisy"].floats - clean.floats
    assert 10 * np.log10(np.mean(clean.floats**2) / np.mean(noise**2)) == pytest.approx(10, abs=0.1)
    in_band = power(clips["phone"], 500, 3_000)
    assert in_band == pytest.approx(power(clean, 500, 3_000), rel=0.1)
    assert max(power(clips["phone"], *band) for band in ((0, 150), (4_200, 8_000))) < in_band / 300
    assert clips["fast"].seconds == pytest.approx(clean.seconds / 1.25, abs=0.001)
    assert np.allclose(clips["soft"].floats, clean.floats / 2, atol=1e-4)
    assert (spoken.data / "artifacts" / "classify" / f"{spoken.pool[0]['id']}-phone.wav").is_file()


def test_noise_follows_the_seed_and_not_the_folder_or_the_name(spoken):
    hashes = []
    for name, seed in (("one", 0), ("two", 0), ("three", 1)):
        spoken.settings |= {"data_dir": name, "seed": seed, "derived_variants": {}}
        derive(spoken, name, "audio-neutral", NOISE)
        spoken.run()
        hashes.append(contents(spoken)[name].sha256)
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_chain_brings_its_source_into_the_study_and_is_planned_exactly(lab):
    lab.hosted_voice()
    lab.model("good")
    derive(lab, "phone", "noisy", TELEPHONE)
    derive(lab, "noisy", "audio-emotion", NOISE)
    planned = sum(row["calls"] for row in lab.plan().values())
    assert len(lab.run()) == planned and lab.run() == []
    variants = {"text-bare", "audio-emotion", "noisy", "phone"}
    assert set(lab.values("SELECT variant FROM outputs WHERE status = 'ok'")) == variants
    [spec] = build_definitions(lab.study()).resolve_assets_def(["outputs", "respond", "good"]).specs
    partitions = spec.partitions_def.get_partitions_def_for_dimension("variant")
    assert set(partitions.get_partition_keys()) == variants


def test_another_voice_keeps_the_tone_and_can_be_put_through_further_steps(spoken):
    derive(spoken, "other", "audio-emotion", {"kind": "voice", "voices": ["sage"]}, TELEPHONE)
    spoken.model("good")
    calls = spoken.run()
    said = {(c.body["voice"], c.body["instructions"]) for c in calls if c.task == "speak"}
    tone = spoken.study().tone(spoken.pool[0]["category"]).instruction
    assert {words for voice, words in said if voice == "sage"} == {tone}
    assert spoken.run() == [] and set(spoken.states("artifacts")) == {("ok", None)}
    heard = {soundfile.read(io.BytesIO(s))[0].tobytes() for call in calls for s in call.sounds}
    assert len(heard) == 3


def test_a_transcript_twin_is_text_and_is_told_as_much_as_its_speech(spoken, tmp_path):
    spoken.settings["audio_situation"] = True
    ears = {"model": "ears", "python": fake_python(tmp_path)}
    derive(spoken, "twin", "audio-neutral", {"kind": "transcribe", "ears": ears})
    spoken.model("good")
    assert spoken.plan()["derived_variants.twin.ears"]["calls"] == 1
    [read] = [call for call in spoken.run() if call.task == "classify" and not call.sounds]
    assert "밥은 먹었니" in read.text and spoken.pool[0]["situation"] in read.text
    contrasts = "SELECT kind, variant, baseline, warning FROM variant_contrasts"
    assert spoken.values(contrasts) == [("derived", "twin", "audio-neutral", None)]


def test_an_edit_of_the_function_redoes_what_it_changes(lab):
    lab.model("good")
    derive(lab, "hinted", "text-bare", HINT)
    module(lab, "def hint(text):\n    return 'one ' + text\n")
    assert sum("one A:" in call.text for call in lab.run()) == 2
    module(lab, "def hint(text):\n    return 'two ' + text\n")
    assert ["two A:" in call.text for call in lab.run()] == [True, True]
    module(lab, "# The same in other words.\nhint = lambda text: f'two {text}'\n")
    assert lab.run() == []


@pytest.mark.parametrize(
    ("body", "words"), [("1 / 0", "ZeroDivisionError"), ("None", "NoneType"), ("' '", "empty")]
)
def test_a_function_that_fails_costs_no_call_and_is_named(lab, body, words):
    lab.model("good", variants=["hinted"])
    derive(lab, "hinted", "text-bare", HINT)
    module(lab, f"def hint(text):\n    return {body}\n")
    assert lab.run() == []
    said = lab.cli("plan").stderr
    assert "No model gets hinted" in said and words in said


def test_a_derived_variant_starts_from_an_adopted_file(lab):
    lab.pool = lab.pool[:1]
    derive(lab, "hinted", "text-bare", HINT)
    module(lab, "hint = str.upper\n")
    own = lab.data / "artifacts" / "respond" / f"{lab.pool[0]['id']}-text.txt"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    lab.run()
    assert contents(lab)["hinted"] == "MINE"


def test_categories_are_shuffled_for_each_dialogue(lab):
    lab.pool = bundled_dialogues(6)
    lab.settings["tasks"] = ["classify"]
    lab.model("good", variants=["shuffled"])
    derive(lab, "shuffled", "text-bare", shuffle_categories=True)
    menus = {call.text.rpartition(": ")[2] for call in lab.run()}
    assert len(menus) > 3 and all(sorted(m.split(", ")) == sorted(CATEGORIES) for m in menus)


def test_a_variant_is_paired_with_its_source_in_every_table_and_the_report(lab):
    lab.pool = bundled_dialogues(24)
    lab.settings["tasks"] = ["classify", "respond"]
    lab.model("good")
    lab.judge("faithful", variant_pairs="baselines")
    # The stand-in knows a dialogue by its last line, so this prompt makes it guess.
    prompt = "{dialogue}\nC: <b>?</b>\n하나를 골라 답하세요: {categories}"
    derive(lab, "muddled", "text-bare", prompts={"classify": prompt})
    lab.run()
    changes = "SELECT task, baseline, n, round(share_changed, 3) FROM variant_changes"
    assert lab.values(changes) == [
        ("classify", "text-bare", 24, 0.833),
        ("respond", "text-bare", 24, 0),
    ]
    contrast = "SELECT kind, round(difference, 3) FROM variant_contrasts WHERE measure = 'accuracy'"
    assert lab.values(contrast) == [("derived", -0.833)]
    pairs = "SELECT DISTINCT variant, opponent_variant FROM winrate_between_variants ORDER BY 1"
    assert lab.values(pairs) == [("muddled", "text-bare"), ("text-bare", "muddled")]
    found = lab.table("FROM findings WHERE kind = 'contrast' AND variant IS NOT NULL")
    [decided] = [row for row in found if row["is_decided"]]
    assert "worse from muddled than from text-bare" in decided["sentence"]
    assert {row["withheld"] for row in found if row["judge"]} == {"failed_manipulation"}
    lab.cli("report")
    page = (lab.data / "report" / "index.html").read_text("utf-8")
    assert "text-bare, with its own prompt" in page and "Answers that change" in page
    assert "<b>?</b>" not in page


@pytest.mark.parametrize(
    ("name", "source", "steps", "words"),
    [
        ("x", "text-bare", [NOISE], "step 1, noise, takes audio, and would get text"),
        ("x", "audio-neutral", [NOISE, {"kind": "voice"}], "Put it first"),
        ("x", "audio-nutral", [NOISE], "Did you mean 'audio-neutral'"),
        ("x", "x", [HINT], "its own source"),
        ("x", "text-bare", [], "the same as its source"),
        ("x", "audio-neutral", [{"kind": "noise", "snr_d": 3}], "Did you mean 'snr_db'"),
        ("x", "audio-neutral", [{"kind": "echo"}], "kind 'echo' is unknown"),
        ("x", "text-bare", [HINT], "cannot load lab:hint"),
        ("x", "text-bare", [{"kind": "python", "function": "hint"}], "names no function"),
        ("text-ctx", "text-bare", [HINT], "that name is taken"),
        ("Neutral", "audio-neutral", [NOISE], "those of audio-neutral"),
        ("../x", "text-bare", [HINT], "not a usable name"),
    ],
)
def test_a_wrong_definition_is_refused_with_its_cause(lab, name, source, steps, words):
    derive(lab, name, source, *steps)
    refused = lab.cli("plan")
    assert refused.exit_code == 2 and words in refused.stderr, refused.stderr

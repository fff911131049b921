import os

import pytest

from emo_assets import bundle
from emo_assets.study.load import load_study
from emo_assets_tests.lab import Lab


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda s: s.update(varients=[]),
            "varients: not a key of this table. Did you mean 'variants'?",
        ),
        (lambda s: s["models"]["good"].update(daily_call=3), "models.good.daily_call: not a key"),
        (
            lambda s: s["models"]["good"].update(kind="opnai"),
            "models.good: kind 'opnai' is unknown",
        ),
        (lambda s: s.update(variants=["text"]), "variants: 'text' is unknown"),
        (
            lambda s: s["judges"]["first"].update(anchor="god"),
            "no model 'god'. Did you mean 'good'?",
        ),
        (
            lambda s: s["judges"]["first"].update(modality="audio", pairs=[["good", "human"]]),
            "judges.first listens, but 'good' gives only text",
        ),
        (lambda s: s["models"].update({"../x": s["models"]["good"]}), "not a usable name"),
        (lambda s: s["models"]["good"].update(spending_cap=1), "cannot be kept without prices"),
        (lambda s: s["models"]["good"].update(quota_zone="Seoul"), "'Asia/Seoul'"),
        (lambda s: s.update(prompts={"respond": "{dialogue} {reply}"}), "{reply} in the respond"),
        (lambda s: s["judges"]["first"].update(per_category=1), "Move it to the top"),
        (lambda s: s["judges"]["first"].update(pairs=["good", "human"]), "like pairs = [["),
        (lambda s: s["judges"]["first"].update(variants=["text-ctx"]), "no variant of this study"),
        (
            lambda s: s["judges"]["first"].update(variant_pairs=["a", "b"]),
            "like variant_pairs = [[",
        ),
        (
            lambda s: s["judges"]["first"].update(variant_pairs=[["text-bare"] * 2]),
            "against itself",
        ),
        (lambda s: s["models"]["good"].update(prompts={"respnd": "x"}), "Did you mean 'respond'"),
        (lambda s: s["models"]["good"].update(prompts={"respond": "x"}), "needs {dialogue}"),
        (
            lambda s: s["models"].update(
                q={"kind": "qwen-omni", "model": "q", "outputs": ["audio"], "system": "x"}
            ),
            "speaks only under its maker's own system message",
        ),
        (lambda s: s.update(pool="missing.json"), "missing.json does not exist"),
    ],
)
def test_a_wrong_study_gets_one_message_and_changes_nothing(lab, edit, message):
    lab.model("good")
    lab.judge("first")
    edit(lab.settings)
    result = lab.cli("run")
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.startswith(f"Error: {lab.file}") and result.stderr.count("\n") == 1
    assert not lab.data.exists() and not lab.endpoint.calls


@pytest.mark.parametrize("key", ["api_key", "api_key_env"])
def test_a_key_pasted_into_the_study_is_refused_and_not_echoed(lab, key):
    lab.model("good", **{key: "sk-abcdef0123456789abcdef0123"})
    result = lab.cli("plan")
    assert result.exit_code == 2 and "abcdef" not in result.output


def test_a_study_saved_by_notepad_loads(lab):
    lab.model("good")
    clean = lab.study()
    lab.file.write_bytes(b"\xef\xbb\xbf" + lab.file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_study(lab.file) == clean


@pytest.mark.parametrize("kanana", ["false", "true"])
def test_the_koed_template_judges_every_audio_pair_on_text_too(tmp_path, kanana):
    text = bundle.TEMPLATES["koed"].read_text(encoding="utf-8")
    (tmp_path / "study.toml").write_text(text.replace("enabled = false", f"enabled = {kanana}", 1))
    study = load_study(tmp_path / "study.toml")
    heard, read = (set(study.pairs(study.judges[name])) for name in ("listener", "reader"))
    assert ("qwen", "minicpm") in heard and heard < read
    assert (("kanana", "qwen") in heard) == (kanana == "true")
    assert all(judge.controls for judge in study.judges.values())


@pytest.mark.parametrize(
    ("key", "said"),
    [("anchors", "Remove it"), ("batch_sise", "Remove it"), ("timeot", "'timeout'")],
)
def test_only_a_key_that_the_table_takes_is_suggested(lab, key, said):
    lab.model("good", **{key: 1})
    assert said in lab.cli("plan").stderr


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-le"])
def test_an_env_file_that_is_not_utf_8(lab, encoding):
    lab.save()
    (lab.folder / ".env").write_text("MY_KEY=abc  # 열쇠\n", encoding=encoding)
    result = lab.cli("plan")
    assert result.exit_code == 2 and ".env: not UTF-8" in result.stderr


def test_a_studys_keys_never_reach_the_server_of_another(lab, tmp_path):
    other = Lab(tmp_path / "other", lab.endpoint)
    for own, key in ((lab, "key-of-the-first"), (other, "key-of-the-second")):
        own.model("good", api_key_env="MY_KEY")
        own.save().with_name(".env").write_text(f"MY_KEY={key}\n")
        assert {call.headers["authorization"] for call in own.run()} == {f"Bearer {key}"}
    (other.folder / ".env").unlink()
    other.study()
    assert "MY_KEY" not in os.environ


def test_a_variable_of_the_users_own_outranks_the_env_file(lab):
    lab.save().with_name(".env").write_text("MY_KEY=from-the-file\n")
    lab.study()
    os.environ["MY_KEY"] = "set-in-a-notebook"
    lab.study()
    assert os.environ["MY_KEY"] == "set-in-a-notebook"


def test_an_english_pool_is_not_taken_for_korean_unless_the_study_says_so(lab):
    lab.pool[0]["turns"], lab.pool[1]["turns"] = ["I won!", "Great."], ["I lost.", "Oh no."]
    lab.model("good")
    refused = lab.cli("run")
    assert refused.exit_code == 2 and "2 of 2 dialogues hold no Hangul" in refused.stderr
    assert lab.endpoint.calls == [] and lab.cli("status").exit_code == 0
    lab.settings["language"] = "ko"
    assert len(lab.run()) == 2

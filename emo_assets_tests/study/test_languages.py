import json
import re
import tomllib

import pytest

from emo_assets import bundle
from emo_assets.errors import InputError
from emo_assets.pool.dialogues import holds_own_label
from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.fakes.worker import fake_python
from emo_assets_tests.lab import REFERENCE, english_dialogues, needs_reference

HANGUL = re.compile("[가-힣]")


def test_nothing_korean_is_sent_in_an_english_study(lab):
    lab.pool = english_dialogues(6)
    lab.settings |= {
        "language": "en",
        "tasks": ["classify", "respond"],
        "variants": ["text-ctx", "audio-emotion"],
        "intelligibility": {"model": "ears", "python": fake_python(lab.folder.parent)},
    }
    lab.hosted_voice()
    lab.model("good")
    lab.judge("first", controls=True, min_controls=2)
    lab.endpoint.override = lambda call: completion("Joy.") if call.model == "good" else None
    sent = " ".join(json.dumps(call.body, ensure_ascii=False) for call in lab.run())
    assert not HANGUL.search(sent) and "Korean" not in sent
    for words in ("[Situation]", "natural English", "joy, sadness"):
        assert words in sent
    assert lab.study().wording.filler in sent
    assert lab.values("SELECT DISTINCT label FROM outputs WHERE task = 'classify'") == ["joy"]


def test_another_language_is_refused_with_the_list_and_works_with_its_words(lab):
    lab.pool = [{"id": "a", "category": "joie", "situation": "Un but", "turns": ["Gagné", "Bravo"]}]
    lab.settings |= {"language": "fr", "variants": ["text-ctx"]}
    lab.model("good")
    lab.judge("first")
    with pytest.raises(InputError, match=r"words\.name, .*prompts\.respond, categories"):
        lab.study()
    words = {"name": "French", "situation": "[Contexte]", "filler": "Bref.", "small_talk": "Dis."}
    lab.settings |= {
        "words": words | {"letters_per_second": 12},
        "prompts": {"respond": "Répondez : {dialogue}"},
        "categories": ["joie", "peine"],
    }
    asked, judged, _ = (call.text for call in lab.run())
    assert asked.startswith("Répondez : [Contexte]\nUn but") and "a French dialogue" in judged


def test_descriptions_reach_a_prompt_and_a_missing_one_is_named(lab):
    lab.settings |= {"tasks": ["classify"], "descriptions": {"정": "오래 쌓인 마음"}}
    lab.model("good", prompts={"classify": "{descriptions}\n{dialogue}"})
    assert all("정: 오래 쌓인 마음" in call.text for call in lab.run())
    lab.settings["categories"] = ["기쁨", "슬픔", "정", "놀람"]
    with pytest.raises(InputError, match='add "놀람"'):
        lab.grid()


@pytest.mark.parametrize("template", bundle.POOLS)
def test_a_template_and_its_pool_load_and_no_dialogue_holds_its_label(lab, template):
    lab.cli("init", lab.folder / "new", "--template", template)
    lab.settings = tomllib.loads((lab.folder / "new" / "study.toml").read_text(encoding="utf-8"))
    lab.settings |= {"pool": "new/sample_pool.json", "per_category": 99}
    samples = lab.grid().dialogues.values()
    assert len(samples) == 56 and not any(map(holds_own_label, samples))
    assert len({sample.reply for sample in samples}) == 56


@needs_reference
def test_the_english_side_of_koed(lab):
    out = lab.folder / "en.json"
    assert lab.cli("pool", REFERENCE / "KoED.json", "--language", "en", "--out", out).exit_code == 0
    text = out.read_text(encoding="utf-8")
    assert len(json.loads(text)) == 56 and "_comma_" not in text
    assert all(len(dialogue["turns"]) % 2 == 0 for dialogue in json.loads(text))
    assert len(HANGUL.findall(text)) < len(text) / 500

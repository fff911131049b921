"""A language is one file beside study.toml."""

import pytest

FRENCH = """
code = "fr"
name = "French"
situation = "[Contexte]"
filler = "Enfin, je veux dire ce que je viens de dire."
small_talk = "Tu as une minute ?"
letters_per_second = 13

[categories]
joie = "heureux"
peur = "effrayé"

[tones.joie]
instruction = "Parle gaiement."
[tones.peur]
instruction = "Parle en tremblant."

[prompts]
classify = "{situation}{dialogue} Choisis : {categories}"
respond = "{situation}{dialogue} Réponds."
"""


@pytest.fixture
def french(lab):
    lab.pool = [{"id": "a", "category": "joie", "situation": "Un bal", "turns": ["Salut", "Oui"]}]
    lab.settings |= {"language": "fr.toml", "tasks": ["classify", "respond"]}
    lab.save().with_name("fr.toml").write_text(FRENCH, "utf-8-sig")
    return lab


def test_it_words_the_prompts_the_tones_and_the_judge(french):
    french.settings["variants"] = ["text-ctx", "audio-emotion"]
    french.hosted_voice()
    french.model("good")
    french.judge("longer")
    calls = french.run()
    texts = [call.text for call in calls]
    assert "[Contexte]\nUn bal\n\nA: Salut\nB: Oui Choisis : joie, peur" in texts
    assert {c.body["instructions"] for c in calls if c.task == "speak"} == {"Parle gaiement."}
    assert any("a French dialogue" in text for text in texts)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("filler", "filer", "fr.toml: filer"),
        ("{dialogue} Réponds", "Réponds", "needs {dialogue}"),
        ('name = "French"', "", "supply: words.name"),
        ('"fr"', "fr", "fr.toml: not valid TOML"),
    ],
)
def test_a_wrong_one_is_refused_with_its_place(french, old, new, words):
    (french.folder / "fr.toml").write_text(FRENCH.replace(old, new), "utf-8")
    refused = french.cli("plan")
    assert refused.exit_code == 2 and words in refused.stderr, refused.stderr

"""The examples in the docs run, and the docs name what exists."""

import re
import sys
import tomllib

from emo_assets.providers.registry import BUILT_IN, engine_class
from emo_assets.settings import Settings
from emo_assets_tests.fakes.tones import with_tones
from emo_assets_tests.lab import ROOT, bundled_dialogues

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_every_query_returns_rows(lab):
    lab.pool = bundled_dialogues(6)
    lab.settings |= {"tasks": ["classify", "respond"], "variants": ["text-bare", "audio-emotion"]}
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful")
    lab.judge("first", modality="audio")
    lab.run()
    queries = blocks("queries.md", "sql")
    assert len(queries) > 5
    assert [query for query in queries if not lab.table(query)] == []
    listed = (ROOT / "docs" / "queries.md").read_text(encoding="utf-8")
    assert [name for name in lab.values("SHOW TABLES") if f"`{name}`" not in listed] == []


def test_the_custom_provider(lab):
    [code], entry = blocks("providers.md", "python"), blocks("providers.md", "toml")[-1]
    lab.settings |= tomllib.loads(entry)
    lab.save()
    (lab.folder / "shouting.py").write_text(code, encoding="utf-8")
    lab.run()
    assert [cell.text for cell in lab.results("outputs")] == ["힘내!"] * 2


def test_the_ready_entries_load(lab):
    for block in blocks("providers.md", "toml")[:-1]:
        tables = tomllib.loads(block)
        lab.settings |= tables | {"models": lab.settings["models"] | tables.get("models", {})}
    assert len(lab.study().active_models) == 9


def test_the_experiment(lab):
    lab.settings |= tomllib.loads(*blocks("experiments.md", "toml"))
    lab.hosted_voice()
    for entry in (*lab.settings["models"].values(), lab.settings["judges"]["reader"]):
        entry["base_url"] = lab.endpoint.url
    lab.settings["judges"]["reader"]["model"] = "faithful"
    lab.run()
    assert len(lab.table(*blocks("experiments.md", "sql"))) == 2 * 3 * 3
    assert lab.values("SELECT DISTINCT model FROM winrate_between_variants") == ["plain"]


def test_a_variant_and_a_measure_of_ones_own(lab):
    lab.settings |= tomllib.loads(blocks("extending.md", "toml")[0])
    lab.save().with_name("lab.py").write_text(blocks("extending.md", "python")[0], "utf-8")
    lab.hosted_voice()
    lab.model("good")
    assert any("기분을 먼저" in call.text for call in lab.run())
    measured = {variant for _, variant, _ in lab.values(*blocks("extending.md", "sql"))}
    assert measured == {"audio-neutral", "phone"}


def test_a_language_and_a_provider_of_ones_own(lab, monkeypatch):
    _, french, project = blocks("extending.md", "toml")
    [(group, points)] = tomllib.loads(project)["project"]["entry-points"].items()
    about = lab.save().with_name("emo_parrot-1.dist-info")
    about.mkdir()
    (about / "METADATA").write_text("Name: emo-parrot\n")
    (about / "entry_points.txt").write_text(f"[{group}]\nparrot = {points['parrot']}\n")
    (lab.folder / "emo_parrot.py").write_text(blocks("extending.md", "python")[1], "utf-8")
    (lab.folder / "fr.toml").write_text(french, "utf-8")
    monkeypatch.syspath_prepend(lab.folder)
    lab.pool = [{"id": "a", "category": "joie", "turns": ["Salut", "Oui"]}]
    lab.settings |= {"language": "fr.toml", "tasks": ["classify"]}
    lab.settings["models"]["polly"] = {"kind": "parrot", "word": "joie"}
    lab.run()
    assert lab.values("SELECT accuracy FROM accuracy") == [1]
    del sys.modules["emo_parrot"]


def test_the_hearing_study(lab):
    first, twin = map(tomllib.loads, blocks("hearing.md", "toml"))
    with_tones(lab).settings |= {"crossed_tones": first["crossed_tones"], "variants": []}
    lab.model("listener")
    lab.judge("attentive", hearing=first["judges"]["reader"]["hearing"])
    lab.run()
    assert [row["hearing"] for row in lab.table(*blocks("hearing.md", "sql"))] == [1]
    lab.settings |= first | twin
    assert "transcript-4" in lab.study().variants


def test_a_rubric_of_ones_own(lab):
    lab.settings |= tomllib.loads(blocks("judges.md", "toml")[1])
    lab.model("good")
    lab.judge("faithful")
    lab.run()
    assert lab.values("SELECT DISTINCT axis FROM winrate_overall") == ["warmth"]


def subclasses(kind):
    return {kind}.union(*map(subclasses, kind.__subclasses__()))


def keys_under(page, heading):
    """The words set as code in one section, and not in the sections under it."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = re.search(rf"^#+ {re.escape(heading)}.*?(?=^#+ |\Z)", text, re.MULTILINE | re.DOTALL)
    prose = re.sub(r"```.*?```", "", section[0], flags=re.DOTALL)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose))))


ENTRY = ("configuration.md", "Models and judges")
ENDPOINT = ("providers.md", "`openai`")
QUOTA = ("store.md", "Quota and cost")
LOCAL = ("providers.md", "Local models")
VOICES = ("providers.md", "Voices")
# Where a reader would look for the keys of each table of study.toml.
SECTIONS = {
    ("configuration.md", "study.toml"): "Study Cluster Tone",
    ("configuration.md", "Prompts"): "Prompts",
    ("configuration.md", "Languages"): "Words",
    ("extending.md", "A language"): "Language",
    ("extending.md", "A variant"): "DerivedVariant Step",
    ("judges.md", "Rubrics"): "Axis",
    ("providers.md", "Your own provider"): "Custom",
    ENTRY: "Entry Model Judge Engine",
    ENDPOINT: "Endpoint CompatibleEndpoint ChatEndpoint SessionEndpoint MediaStorage",
    QUOTA: "Metered Prices",
    LOCAL: "OnDevice Local Transformers Whisper Embedding Likelihood SpeechProbe Omni",
    VOICES: "SpeechEndpoint GeminiSpeech Espeak Piper Supertonic ModelVoice",
}


def test_every_key_of_study_toml_is_documented_in_its_own_section():
    documented = {
        name: keys_under(*section) for section, names in SECTIONS.items() for name in names.split()
    }
    undocumented = {}
    for name in BUILT_IN:
        engine_class(name)
    for kind in (kind for kind in subclasses(Settings) if "emo_assets." in kind.__module__):
        known = (documented.get(base.__name__, set()) for base in kind.__mro__)
        if missing := set(kind.model_fields).difference({"engine", "file", "hearing_only"}, *known):
            undocumented[kind.__name__] = missing
    assert undocumented == {}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            asset = page.parent / path if path else page
            assert asset.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", asset.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]

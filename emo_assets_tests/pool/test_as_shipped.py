"""Data sets in the shapes in which they ship. Every row here is model-written."""

import json
import re
import shutil
import tomllib
import unicodedata

import duckdb
import pytest

from emo_assets.errors import InputError
from emo_assets_tests import cases
from emo_assets_tests.fakes.endpoint import RATE, completion, noise, wav_of
from emo_assets_tests.lab import REFERENCE, ROOT, needs_reference

FILES = cases.FOLDER / "files"
MELD = """Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID,Season
1,Hi.,Ann,neutral,neutral,0,0,1
2,"You\x92re late, again!",Bo,anger,negative,0,1,1
3,And you lied.,Bo,sadness,negative,0,3,1
4,Hi.,Cy,neutral,neutral,1,0,2
5,We won!,Ann,joy,positive,1,1,2
"""
EMPATHETIC = """conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags
hit:1_conv:2,1,proud,I won_comma_ at last.,7,"Winner" they said_comma_ to me.,5|5|5_5|5|5,
hit:1_conv:2,2,proud,I won_comma_ at last.,9,"Well done,5|5|5_5|5|5,,other|replies
hit:1_conv:2,3,proud,I won_comma_ at last.,7,Thanks.,5|5|5_5|5|5,
hit:3_conv:6,1,sad,It broke.,2,My vase broke.,5|5|5_5|5|5,
"""
ESCONV = [
    {
        "emotion_type": emotion,
        "situation": "I lost my job.",
        "survey_score": {"seeker": {"empathy": "5"}},
        "dialog": [
            {"speaker": speaker, "annotation": {}, "content": f"{text}\n"}
            for speaker, text in (
                ("supporter", "Hello."),
                ("seeker", f"I feel {emotion}."),
                ("supporter", "Since when?"),
                ("supporter", "Take your time."),
                ("seeker", "Bye."),
            )
        ],
    }
    for emotion in ("anxiety", "shame")
]


def as_documented(lab, name, content):
    """The study is the example in the docs that names this file."""
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/pools.md").read_text("utf-8"), re.S)
    [settings] = [tomllib.loads(block) for block in blocks if f'pool = "{name}"' in block]
    lab.settings |= {"tasks": ["classify", "respond"]} | settings
    lab.save()
    (lab.folder / name).write_text(content, encoding="utf-8")
    return lab.grid().dialogues


def texts(dialogue, task="classify"):
    return [turn.text for turn in dialogue.turns_for(task)]


def converted(lab, source, *options):
    out = lab.folder / "out.json"
    done = lab.cli("pool", source, "--out", out, "--all", "--language", "en", *options)
    assert out.exists() == (done.exit_code == 0)
    return json.loads(out.read_text("utf-8")) if out.exists() else done.stderr


def written(lab, name, content):
    lab.save()
    (lab.folder / name).write_text(content, encoding="utf-8")
    return lab.folder / name


def test_meld_has_a_dialogue_for_each_utterance_and_its_conversation_as_cluster(lab):
    dialogues = as_documented(lab, "dev_sent_emo.csv", MELD)
    assert {name: own.category for name, own in dialogues.items()} == {
        **{"0-0": "neutral", "0-1": "anger", "0-3": "sadness", "1-0": "neutral", "1-1": "joy"}
    }
    assert texts(dialogues["0-3"]) == ["Hi.", "You’re late, again!", "And you lied."]
    assert lab.grid().clusters == {name: f"{name[0]}-0" for name in dialogues}
    lab.model("good")
    lab.judge("faithful", controls=True)
    lab.endpoint.override = lambda call: completion("joy") if call.model == "good" else None
    asked = [call.text for call in lab.run() if call.model == "good"]
    assert sum("spoke last" in text for text in asked) == 3 and len(asked) == 5 + 2
    human = "SELECT text FROM outputs WHERE model = 'human' AND status = 'ok'"
    assert lab.values(human) == ["You’re late, again!", "We won!"]
    assert "3 dialogue(s), such as 0-0, hold no reply" in lab.cli("plan").stderr


def test_a_converted_pool_of_utterances_is_the_same_pool(lab):
    direct = as_documented(lab, "dev_sent_emo.csv", MELD)
    flags = [f"--column={ours}={own}" for ours, own in lab.settings.pop("columns").items()]
    converted(lab, lab.folder / "dev_sent_emo.csv", *flags)
    lab.settings["pool"] = "out.json"
    assert lab.grid().dialogues == direct


def test_a_few_dialogues_with_two_labels_are_asked_about(lab):
    rows = "id,category,text\na,joy,1\na,anger,2\nb,joy,3\nb,joy,4\nc,joy,5\nc,,6\n"
    file = written(lab, "p.csv", rows)
    assert "--label-each utterance" in converted(lab, file)
    assert len(converted(lab, file, "--label-each", "utterance")) == 5


def test_empathetic_dialogues(lab):
    dialogues = as_documented(lab, "test.csv", EMPATHETIC)
    won, broke = dialogues["hit:1_conv:2"], dialogues["hit:3_conv:6"]
    assert texts(won) == ['"Winner" they said, to me.', '"Well done', "Thanks."]
    assert (won.situation, won.reply, broke.takes("respond")) == (
        "I won, at last.",
        '"Well done',
        False,
    )


def test_esconv(lab):
    anxious, _ = as_documented(lab, "ESConv.json", json.dumps(ESCONV)).values()
    assert texts(anxious)[0] == "I feel anxiety." and texts(anxious, "respond") == [
        "I feel anxiety."
    ]
    assert anxious.reply == "Since when?"


def test_human_is_never_the_last_speakers_own_next_sentence(lab):
    lab.settings |= {"pool": str(FILES / "same-speaker.json"), "language": "en"}
    lab.model("good")
    [call] = lab.run()
    assert "I lost my job." in call.text and "When did" not in call.text
    assert lab.values("SELECT text FROM outputs WHERE model = 'human'") == ["When did it happen?"]
    assert "cut back" in lab.cli("plan").stderr


def test_parquet_with_class_names_several_labels_and_its_own_sound(lab):
    lab.save()
    classes = {"feature": {"names": ["joy", "anger", "fear"], "_type": "ClassLabel"}}
    metadata = json.dumps({"info": {"features": {"labels": classes}}})
    sounds = [wav_of(noise(name), RATE) for name in "ab"]
    with duckdb.connect() as db:
        db.execute(
            "CREATE TABLE t AS FROM (VALUES ('Yes!', [0], {bytes: ?::BLOB, path: 'a.wav'}), "
            "('No!', [1, 2], {bytes: ?::BLOB, path: NULL})) t (text, labels, audio)",
            sounds,
        )
        db.execute(
            f"COPY t TO '{lab.folder}/p[1].parquet' (KV_METADATA {{huggingface: '{metadata}'}})"
        )
    lab.settings |= {
        "pool": "p[1].parquet",
        "columns": {"category": "labels"},
        "language": "en",
        "categories": "pool",
    }
    lab.settings |= {"tasks": ["classify"], "variants": ["audio-recorded"]}
    assert [own.gold_labels for own in lab.grid().dialogues.values()] == [
        ("joy",),
        ("anger", "fear"),
    ]
    lab.model("good")
    assert sorted(call.sounds[0] for call in lab.run()) == sorted(sounds)
    pool = converted(lab, lab.folder / "p[1].parquet", "--column", "category=labels")
    assert [(lab.folder / own["turns"][0]["audio"]).read_bytes() for own in pool] == sounds


@needs_reference
def test_an_audio_folder_as_it_is(lab):
    lab.settings |= {
        "pool": str(REFERENCE / "speech"),
        "categories": "pool",
        "cluster_by": "speaker",
    }
    lab.settings |= {"tasks": ["classify"], "variants": ["audio-recorded"]}
    grid = lab.grid()
    assert len(grid.dialogues) == len(list((REFERENCE / "speech").rglob("*.flac")))
    speakers = {own.turns[0].speaker for own in grid.dialogues.values()}
    assert len(grid.categories) == 4 and len(set(grid.clusters.values())) == len(speakers)


def test_a_row_without_an_id_keeps_its_name_when_others_change(lab):
    first = converted(lab, written(lab, "p.csv", "text,label\nYes!,joy\nNo!,anger\nNo!,anger\n"))
    later = converted(lab, written(lab, "p.csv", "text,label\nOh.,joy\nNo!,sadness\nYes!,joy\n"))
    assert len({own["id"] for own in first}) == 3
    assert [own["id"] for own in later[1:]] == [first[1]["id"], first[0]["id"]]


@pytest.mark.parametrize(
    "cell", ["joy|anger", "Joy; anger", '"joy, anger"', "\"['joy', 'anger']\"", "['joy' 'anger']"]
)
def test_several_labels_in_one_cell(lab, cell):
    pool = converted(lab, written(lab, "p.csv", f"id,category,text\n1,{cell},a\n2,joy,b\n"))
    assert [own["category"] for own in pool] == [["joy", "anger"], "joy"]


def test_labels_that_differ_in_case_are_one(lab):
    pool = converted(lab, FILES / "label-case.csv")
    assert [own["category"] for own in pool] == ["sadness", "sadness", "anger", "anger"]


@pytest.mark.parametrize(
    ("name", "first_turn"),
    [
        ("comma-word.csv", "Well, I won the race."),
        ("control-characters.csv", "He’s gone… for good."),
        ("conv-id.csv", "I won."),
    ],
)
def test_well_known_damage_is_undone(lab, name, first_turn):
    [dialogue] = converted(lab, FILES / name)
    assert dialogue["turns"][0]["text"] == first_turn
    assert dialogue.get("conv_id") == ("c7" if name == "conv-id.csv" else None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rounded-ids.csv", "row 2: the id '2.02403E+13' was rounded"),
        ("open-quote.tsv", "line 2: a quote"),
        ('id,category,text\n1,joy,"We won\n2,anger,No"\n', "line 2: a quote"),
        ("id,category,text\n1,joy,Ring\x07\n", "U+0007"),
        ("Title\nID,Mood,Line\n1,joy,Hi\n", "Its columns are: id, mood, line."),
        ("id,category,line\n1,joy,Hi\n", "Its columns are: id, category, line."),
        ("dialog_id,label,text\n1,joy,Hi\n1,joy,Ho\n", "--column id=dialog_id"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(lab, content, message):
    source = written(lab, "p.csv", content) if "\n" in content else FILES / content
    assert message in converted(lab, source)


def test_a_quoted_line_break_still_reads(lab):
    file = written(lab, "p.csv", 'id,category,text\n1,joy,"Well, yes.\nNo, really, yes."\n')
    assert converted(lab, file)[0]["turns"][0]["text"] == "Well, yes.\nNo, really, yes."


def test_rounded_ids_of_verdicts_are_refused(lab):
    refused = lab.cli("import", "verdicts", FILES / "rounded-ids-verdicts.csv")
    assert refused.exit_code == 2 and "'2.02403E+13' was rounded" in refused.stderr
    assert not (lab.data / "store" / "imports").exists()


def test_an_excluded_dialogue_gives_its_place_to_the_next_and_no_other_moves(lab):
    rows = "".join(f"d{n},joy,text {n}\n" for n in range(9))
    file = written(lab, "p.csv", f"id,category,text\n{rows}")
    first, *others = [own["id"] for own in converted(lab, file, "--per-category", 4)]
    again = [own["id"] for own in converted(lab, file, "--per-category", 4, "--exclude", first)]
    assert again[:3] == others and len(again) == 4 and first not in again
    (lab.folder / "out.json").unlink()
    assert "there is no 'd99'" in converted(lab, file, "--exclude", "d99")


def test_each_part_of_a_path_matches_in_either_normal_form(lab):
    (folder := lab.folder / "녹음").mkdir(parents=True)
    file = folder / unicodedata.normalize("NFD", "기쁨.mp3")
    shutil.copy(FILES / "joined.mp3", file)
    written(lab, "녹음/metadata.jsonl", '{"file_name": "../녹음/기쁨.mp3", "label": "기쁨"}')
    lab.settings |= {"pool": "녹음", "tasks": ["classify"], "variants": ["audio-recorded"]}
    [dialogue] = lab.grid().dialogues.values()
    assert dialogue.recordings[0].path.samefile(file)
    file.unlink()
    with pytest.raises(InputError, match="no such file"):
        lab.grid()

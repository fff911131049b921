"""The guide's commands on KoED, in their order, against stand-ins. The votes are a script's."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from emo_assets.cli.main import emo
from emo_assets_tests.fakes.endpoint import Response
from emo_assets_tests.koed import on_stand_ins
from emo_assets_tests.lab import ROOT, bundled_dialogues
from emo_assets_tests.people.scripted import packets_in, sent_back

LABELS = {
    "기쁨": "joyful",
    "슬픔": "sad",
    "분노": "angry",
    "중립": "content",
    "정": "jeong",
    "한": "han",
}


def as_koed(dialogue):
    turns = [{"ko_utter": turn["text"]} for turn in dialogue["turns"]]
    about = {"conv_id": dialogue["id"], "ko_situation": dialogue["situation"]}
    return about | {"emotion": [LABELS[dialogue["category"]]], "dialogue": turns}


def edit_the_study(lab):
    on_stand_ins(lab).settings |= {"pool": "sample_pool.json", "per_category": 1, "gpus": []}
    # `emo doctor` would rightly refuse a stand-in for a local model's environment.
    del lab.settings["intelligibility"]
    for name in ("hcx", "qwen", "minicpm"):
        lab.model(name, speaks=True)
    entries = (
        lab.settings["tts"],
        *lab.settings["models"].values(),
        *lab.settings["judges"].values(),
    )
    served = Response({"data": [{"id": entry.get("model", "")} for entry in entries]})
    answer = lab.endpoint.override
    lab.endpoint.override = lambda call: answer(call) if call.body else served
    lab.save()


@pytest.mark.opt_in
def test_the_guide(lab, tmp_path, monkeypatch):
    (koed := tmp_path / "KoED.json").write_text(
        json.dumps(list(map(as_koed, bundled_dialogues(56))))
    )
    monkeypatch.chdir(tmp_path)
    printed = {}
    guide = (ROOT / "docs" / "guide.md").read_text("utf-8")
    [on_koed] = [part for part in guide.split("\n## ") if part.startswith("A study on KoED")]
    for line in re.findall(r"^\$ (.*)", on_koed, re.MULTILINE):
        program, *arguments = shlex.split(line.replace("~/KoED.json", str(koed)))
        if program == "cd":
            monkeypatch.chdir(*arguments)
            continue
        if arguments == ["doctor"]:
            edit_the_study(lab)
        if arguments[-1] == "votes-*.json":
            packets = enumerate(packets_in(lab.folder / "packets"))
            arguments[-1:] = [str(sent_back(lab, p, f"r{n}", lambda item: "1")) for n, p in packets]
        if arguments == ["run"]:
            printed[line] = lab.emo_here("run").stdout
            continue
        done = CliRunner().invoke(emo, arguments, catch_exceptions=False)
        assert done.exit_code == 0, (line, done.output)
        printed[line] = done.stdout
    everything = "".join(printed.values())
    for words in ("Findings", r"votes by r2", r"\\begin\{tabular\}", "The numbers match"):
        assert re.search(words, everything)
    assert list((lab.data / "report" / "tables" / "paper").glob("*corrected-rate*.tex"))

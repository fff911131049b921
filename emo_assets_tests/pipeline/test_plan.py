"""`emo plan` against what a run then does."""

import tempfile
from collections import Counter

import pytest

from emo_assets.store.store import Store
from emo_assets_tests.fakes.endpoint import GOOD, completion
from emo_assets_tests.koed import on_stand_ins
from emo_assets_tests.lab import bundled_dialogues


def answered(lab):
    return Counter(answer["owner"] for answer in Store(lab.data).answers.values())


def planned(lab):
    return +Counter({entry: row["calls"] for entry, row in lab.plan().items()})


@pytest.mark.parametrize("is_begun", [False, True])
@pytest.mark.opt_in
def test_the_plan_of_the_koed_template_is_what_its_run_does(lab, monkeypatch, tmp_path, is_begun):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    lab.pool = bundled_dialogues(3)
    on_stand_ins(lab)
    for judge in lab.settings["judges"].values():
        judge["control_share"] = 0.4
    lab.settings["judges"]["listener"]["common_voice"] = True
    stand_in = lab.endpoint.override

    def never_the_same_reply(call):
        return completion(GOOD + call.digest) if call.task == "respond" else stand_in(call)

    lab.endpoint.override = never_the_same_reply
    if is_begun:
        lab.settings["models"]["hcx"]["daily_calls"] = 5
        lab.run()
        del lab.settings["models"]["hcx"]["daily_calls"]
    before, plan = answered(lab), planned(lab)
    lab.run()
    assert plan == answered(lab) - before
    assert len(plan) == (3 if is_begun else 8) and planned(lab) == {}


def test_plan_spends_nothing_and_counts_the_controls(lab):
    lab.pool = bundled_dialogues(6)
    lab.model("good")
    lab.judge("faithful", controls=True, control_share=0.5)
    before = lab.plan()
    assert lab.endpoint.calls == []
    made = Counter(call.model for call in lab.run())
    assert before["models.good"]["calls"] == made["good"] == 6
    judge = before["judges.faithful"]
    assert judge["calls"] == made["faithful"] == 12 + judge["controls"] > 12
    assert {row["calls"] for row in lab.plan().values()} == {0}


def test_plan_names_a_judge_with_nothing_to_judge(lab):
    lab.model("good")
    lab.judge("faithful", modality="audio")
    assert "judges.faithful has no pair" in lab.cli("plan").stderr

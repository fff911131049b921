import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emo_assets.pipeline.judge.parsing import parse_ruling
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets_tests import cases

AXES = ["empathy", "overall"]


@pytest.mark.parametrize("case", cases.read("verdicts.jsonl"), ids=lambda case: case["style"])
def test_no_reply_is_misread_and_every_plain_one_is_read(case):
    axes = ["empathy", "naturalness", "context", "overall"]
    ruling = parse_ruling(separate_reasoning(case["reply"]).answer, axes)
    allowed = [case["right"], None] if case.get("may_be_unparsed") else [case["right"]]
    assert (ruling and ruling.choices) in allowed


@pytest.mark.parametrize(
    "reply",
    [
        '{"empathy": "1", "overall": "tie"}',
        'Here it is:\n```json\n{"Empathy": 1, "overall": " Tie"}\n```',
        '{"verdict": {"empathy": 1.0, "overall": "tie"}}',
        '{"empathy": "1", "overall": "tie", "reply_2": {"empathy": 4, "overall": 4}}',
    ],
)
def test_finds_the_object(reply):
    assert parse_ruling(reply, AXES).choices == {"empathy": "1", "overall": "tie"}


@pytest.mark.parametrize(
    "reply",
    [
        "Reply 1 is better.",
        '{"empathy": "1"}',
        '{"empathy": "1 or 2", "overall": "1"}',
        '{"empathy": -1, "overall": 1}',
        '{"empathy": [1, 2], "overall": 1}',
        '{"reply_1": {"empathy": 1, "overall": 1}, "reply_2": {"empathy": 1, "overall": 1}}',
        '[{"empathy": 1, "overall": 1}, {"empathy": 4, "overall": 5}]',
        '{"empathy": "1", "overall": "both"}',
        '{"empathy": true, "overall": "1"}',
        '{"empathy": "1", "overall": "1"',
        '{"empathy": "1", "overall": "1"} or {"empathy": "2", "overall": "1"}',
    ],
)
def test_a_partial_or_contradictory_reply_is_no_verdict(reply):
    assert parse_ruling(reply, AXES) is None


@given(
    st.fixed_dictionaries(dict.fromkeys(AXES, st.sampled_from(["1", "2", "tie"]))),
    st.text(),
    st.text(st.characters(exclude_characters="{")),
)
def test_a_ruling_survives_any_reason_and_any_chatter(choices, reason, chatter):
    reply = chatter + json.dumps({"reason": reason} | choices) + chatter
    assert parse_ruling(reply, AXES).choices == choices


@given(st.text('{}[]":,12tie overalempathy\\'))
def test_broken_json_never_gives_an_unknown_verdict(reply):
    ruling = parse_ruling(reply, AXES)
    assert ruling is None or set(ruling.choices.values()) <= {"1", "2", "tie"}

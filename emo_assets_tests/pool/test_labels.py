import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emo_assets.pool.labels import parse_label
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets_tests import cases
from emo_assets_tests.lab import CATEGORIES


@pytest.mark.parametrize("case", cases.read("labels.jsonl"), ids=lambda case: case["style"])
def test_no_reply_is_misread_and_every_plain_one_is_read(case):
    allowed = [case["right"], "unparsed"] if case.get("may_be_unparsed") else [case["right"]]
    assert parse_label(separate_reasoning(case["reply"]).answer, CATEGORIES) in allowed


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("정답은 슬픔입니다", "슬픔"),
        ("정", "정"),
        ("**한**", "한"),
        ("정입니다.", "정"),
        ("이 대화의 감정은 '한'입니다.", "한"),
        ("감정: 기쁨", "기쁨"),
        ("행복한 한국 사람의 기쁨", "기쁨"),
        ("한 사람이 분노를 느낍니다", "분노"),
        ("어느 정도 중립적입니다", "중립"),
        ("한(恨)", "한"),
        ("슬픔이 아니라 분노입니다", "분노"),
        ("슬픔보다는 한에 가깝습니다", "한"),
        ("기쁨\n\n슬픔도 조금 보이지만 작습니다.", "기쁨"),
        ("슬픔과 분노가 보이지만 정답은 한입니다", "한"),
        ("분노를 느끼지 않습니다. 화자의 감정은 슬픔입니다.", "슬픔"),
        ("**분노**\n\n기쁨은 아니고, 상대의 감정은 슬픔입니다.", "분노"),
        ("- 기쁨: 없음\n- 슬픔: 약함\n\n답: 한", "한"),
        ("슬픔을 감추지 못합니다.", "슬픔"),
        ("분노를 참을 수 없어 합니다.", "분노"),
        (unicodedata.normalize("NFD", "슬픔"), "슬픔"),
    ],
)
def test_finds_the_label_that_a_reply_chooses(reply, label):
    assert parse_label(reply, CATEGORIES) == label


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "감정을 알 수 없습니다",
        "행복한 한국",
        "정말 정답을 모르겠어요",
        "한 번 더 말해 주세요",
        "슬픔 또는 분노",
        "정답은 슬픔 또는 분노입니다",
        "기쁨, 슬픔, 분노, 중립, 정, 한",
        "슬픔은 아닙니다",
        "1. 기쁨\n2. 슬픔\n3. 분노",
        "기쁨\n슬픔",
        "기쁨이나 슬픔은 느껴지지 않습니다.",
        "슬픔? 분노?",
    ],
)
def test_an_ambiguous_or_label_free_reply_is_unparsed(reply):
    assert parse_label(reply, CATEGORIES) == "unparsed"


def test_an_english_label_is_a_whole_word():
    labels = ["sad", "content", "han"]
    assert parse_label("Sad, rather than anything else", labels) == "sad"
    assert parse_label("contention", labels) == "unparsed"


@given(st.text() | st.text("정한감답은입니다슬픔기쁨 ,.\n*(또는"))
def test_any_text_gives_a_category_or_unparsed(reply):
    assert parse_label(reply, CATEGORIES) in [*CATEGORIES, "unparsed"]


@given(
    st.sampled_from(CATEGORIES),
    st.sampled_from(["", "정답은 ", "이 감정은 ", "행복한 한국의 감정: ", "**", "답: '"]),
    st.sampled_from(["", "입니다", "입니다.", "**", "'", ".\n", "이라고 생각합니다"]),
    st.sampled_from(["NFC", "NFD"]),
)
def test_a_label_survives_its_wrapping(label, before, after, form):
    assert parse_label(unicodedata.normalize(form, before + label + after), CATEGORIES) == label


ENGLISH = ["joy", "sadness", "anger", "neutral", "jeong", "han"]


@pytest.mark.parametrize("case", cases.read("files/english-labels.jsonl"), ids=str)
def test_english_forms_and_negation(case):
    allowed = [case["right"], "unparsed"] if case.get("may_be_unparsed") else [case["right"]]
    assert parse_label(case["reply"], ENGLISH) in allowed


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Not anger but sadness.", "sadness"),
        ("Sadness rather than anger", "sadness"),
        ("Neither joy nor anger. She is sad.", "sadness"),
        ("Anger is not present; the speaker is joyful.", "joy"),
        ("Joy: no\nAnger: yes", "anger"),
        ("She is angry because he did not call.", "anger"),
        ("joy입니다", "joy"),
        ("She can't hide her joy, though he shows anger.", "unparsed"),
        ("Anything but neutral", "unparsed"),
        ("A non-neutral tone", "unparsed"),
        ("Joy isn’t the word for it", "unparsed"),
        ("joyless", "unparsed"),
    ],
)
def test_an_english_reply_is_refused_before_it_is_misread(reply, label):
    assert parse_label(reply, ENGLISH) == label


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        ("неудача", ["удача", "горе"], "unparsed"),
        ("Это УДАЧА.", ["удача", "горе"], "удача"),
        ("Это не удача.", ["удача", "горе"], "unparsed"),
        ("Elle ne ressent pas de joie.", ["joie", "peur"], "unparsed"),
        ("apeurée", ["joie", "peur"], "unparsed"),
        ("दुखी", ["दुख", "सुख"], "unparsed"),
        ("她很高兴。", ["高兴", "难过"], "高兴"),
        ("她不高兴。", ["高兴", "难过"], "unparsed"),
        ("Angry", ["angry", "anger"], "angry"),
        ("Mixed feelings", ["mixed_feelings", "joy"], "mixed_feelings"),
    ],
)
def test_words_end_in_any_script(reply, labels, label):
    assert parse_label(reply, labels) == label

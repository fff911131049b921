"""The draw, and votes that come back in files. The votes here are a script's."""

import re
import time
from collections import Counter

import pytest

from emo_assets.people.draw import Wishes
from emo_assets.people.pairs import PairDraw
from emo_assets.people.rating import Rating
from emo_assets_tests.fakes.endpoint import GOOD, WEAK, completion
from emo_assets_tests.lab import Lab, bundled_dialogues
from emo_assets_tests.people.scripted import exported, sent_back


@pytest.fixture
def answered(lab):
    lab.pool = bundled_dialogues(36)
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.model("alpha7", model="good")
    lab.model("beta9", model="weak")
    lab.judge("longer", anchor="human")
    lab.run()
    return lab


def attentive(lab):
    def merit(reply, item):
        [own] = [s for s in lab.pool if s["situation"] == item["situation"]]
        return 3 * (GOOD in reply) + (WEAK in reply) + 2 * (reply == own["turns"][-1]["text"])

    return lambda item: "12"[int.__lt__(*(merit(r["text"], item) for r in item["replies"]))]


def test_the_draw_is_seeded_spread_and_balanced_and_more_raters_can_follow(answered):
    draw = PairDraw(answered.grid(), Wishes(pairs=12, overlap=0.25))
    seats = [draw.seat(number) for number in range(4)]
    for seat in seats:
        assert len({ballot.dialogue.id for ballot in seat}) == len(seat) == 15
        assert Counter(ballot.control for ballot in seat) == {None: 12, "mismatch": 3}
    seen = Counter(ballot for seat in seats for ballot in seat if not ballot.control)
    assert Counter(seen.values()) == {4: 3, 1: 36}
    assert len({ballot.dialogue.id for ballot in seen}) == 36
    assert sorted(Counter((b.pair, b.variant) for b in seen).values()) == [9, 10, 10, 10]
    assert PairDraw(answered.grid(), Wishes(pairs=12, overlap=0.25)).seat(1) == seats[1]
    answered.settings["seed"] = 1
    assert PairDraw(answered.grid(), Wishes(pairs=12, overlap=0.25)).seat(1) != seats[1]


def test_packets_are_blind_and_the_checks_unmarked(answered):
    packets = exported(answered, "--raters", 2, "--pairs", 500)
    assert [len(packet["items"]) for packet in packets] == [36, 36]
    assert len({tuple(item) for packet in packets for item in packet["items"]}) == 1
    for file in (answered.folder / "out").iterdir():
        text = file.name + file.read_text("utf-8")
        assert not re.search("alpha7|beta9|human|stranger|mismatch|text-bare", text)


def test_votes_are_taken_again_or_in_part_without_doubling_and_the_later_stands(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 9)
    part = sent_back(answered, packet, "Kim", lambda item: "1", count=4)
    whole = sent_back(answered, packet, "kim ", lambda item: "2", at=2.0)
    told = answered.cli("import", "votes", part, whole, whole, part).stdout
    assert re.findall("; (.*)", told) == ["4 new.", "8 new, 4 corrected.", "0 new.", "0 new."]
    sql = (
        "SELECT verdict, count(*) FROM verdicts WHERE rater = 'kim' AND axis = 'overall' GROUP BY 1"
    )
    assert answered.values(sql) == [("2", 12)]


def test_a_wrong_file_gets_a_message_and_changes_nothing(answered, tmp_path):
    one, two = exported(answered, "--raters", 2, "--pairs", 2)
    files = [sent_back(answered, packet, "Kim", lambda item: "1") for packet in (one, two)]
    (cut := tmp_path / "cut.json").write_bytes(files[0].read_bytes()[:90])
    other = Lab(tmp_path / "other", answered.endpoint)
    for lab, given, message in (
        (other, files[:1], "for another study"),
        (answered, [files[0], cut], "not a whole file of votes"),
        (answered, files, "'kim' has rated another packet"),
    ):
        refused = lab.cli("import", "votes", *given)
        assert refused.exit_code == 2 and message in refused.stderr
        assert not lab.grid().store.votes
    for dialogue in answered.pool:
        dialogue["turns"][0]["text"] += " 있잖아."
    told = answered.cli("import", "votes", files[1], "--rater", "Kim B").stdout
    assert "by kim b" in told and "2 are on a reply or dialogue that has since been redone" in told
    assert answered.values("SELECT count(*) FROM verdicts WHERE source = 'people'") == [0]


@pytest.mark.opt_in
def test_people_correct_a_judge_under_pseudonyms_and_a_careless_one_can_be_left_out(answered):
    packets = exported(answered, "--pairs", 24)
    ways = {"Ahn Yuna": attentive(answered), "Baek Minho": attentive(answered)}
    ways["Choi Careless"] = lambda item: "21"[attentive(answered)(item) == "2"]
    files = [sent_back(answered, p, *way) for p, way in zip(packets, ways.items(), strict=True)]
    answered.cli("import", "votes", *files)
    standing = "SELECT DISTINCT standing FROM judge_trust WHERE judge = 'people-text'"
    assert answered.values(standing) == ["distrusted"]
    assert answered.values("SELECT rater, fault FROM raters WHERE fault IS NOT NULL") == [
        ("choi careless", "missed 3 of 3 attention checks")
    ]
    answered.settings["exclude_raters"] = ["Choi Careless"]
    assert answered.values(standing) == ["trusted"]
    sql = (
        "SELECT model, winrate FROM winrate_corrected WHERE opponent = 'human' AND axis = 'overall'"
    )
    assert answered.values(sql) == [("alpha7", 1), ("beta9", 0)]
    [lead, *_] = answered.values("SELECT sentence FROM findings WHERE is_headline")
    assert "corrected by people's votes, alpha7 leads" in lead
    answered.cli("report")
    sent = (file for file in (answered.data / "report").rglob("*.*"))
    text = b"".join(file.read_bytes() for file in sent).decode(errors="ignore").lower()
    assert not re.search("yuna|minho|careless", text)
    assert "2 raters gave 48 votes" in text and "the judge, people, and the corrected rate" in text


def people(lab):
    sql = "SELECT model, opponent, winrate, n_samples FROM winrate_overall "
    return lab.values(sql + "WHERE judge = 'people-text' AND axis = 'overall' ORDER BY ALL")


@pytest.mark.opt_in
def test_a_vote_follows_its_replies_when_models_are_renamed_or_swap_names(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 12)
    file = sent_back(answered, packet, "Kim", attentive(answered))
    answered.cli("import", "votes", file)
    before, models = people(answered), answered.settings["models"]
    for names in ({"alpha7": "beta9", "beta9": "alpha7"}, {"alpha7": "zeta", "beta9": "beta9"}):
        answered.settings["models"] = {names[name]: model for name, model in models.items()}
        renamed = [(names.get(a, a), names.get(b, b), *rest) for a, b, *rest in before]
        assert people(answered) == sorted(renamed)
        assert "; 0 new." in answered.cli("import", "votes", file).stdout


def local_page(lab, pairs):
    return Rating(PairDraw(lab.grid(), Wishes(pairs=pairs)), None)


def test_a_packets_votes_show_the_right_way_round_on_the_local_page(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 12, "--overlap", 1)
    choose = attentive(answered)
    answered.cli("import", "votes", sent_back(answered, packet, "Kim", choose))
    before, page = people(answered), local_page(answered, 12)
    items = [item for item in page.open("kim")["items"] if item["vote"]]
    assert len(items) >= 12
    in_packet = {item["id"]: item["replies"] for item in packet["items"]}
    mirrored = [item for item in items if item["replies"] != in_packet[item["id"]]]
    assert mirrored and all(
        set(item["vote"]["choices"].values()) == {choose(item)} for item in items
    )
    for item in mirrored:
        page.vote(
            item["id"], "kim", item["vote"]["choices"] | {"empathy": "tie"}, item["vote"]["at"]
        )
    assert people(answered) == before


def test_no_import_overwrites_a_vote_unasked(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 6, "--overlap", 1)
    page, choose = local_page(answered, 6), attentive(answered)
    opened = page.open("Kim")
    for item in opened["items"]:
        page.vote(item["id"], "Kim", {axis: choose(item) for axis, _ in opened["axes"]}, None)
    before = people(answered)
    file = sent_back(answered, packet, "Kim", lambda item: "tie", at=time.time() + 60)
    for options, message in (([], "at this machine"), (["--rater", "kim"], "Add --replace")):
        refused = answered.cli("import", "votes", file, *options)
        assert refused.exit_code == 2 and message in refused.stderr
        assert people(answered) == before
    told = answered.cli("import", "votes", file, "--rater", "kim", "--replace").stdout
    assert re.search("[678] replaced", told) and {row[2] for row in people(answered)} == {0.5}


@pytest.mark.opt_in
def test_one_packet_under_two_names_is_one_rater_until_the_user_says_otherwise(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 6)
    full, short = (sent_back(answered, packet, n, lambda item: "1") for n in ("박서연", "서연"))
    answered.cli("import", "votes", full)
    refused = answered.cli("import", "votes", short)
    assert refused.exit_code == 2 and "come back from '박서연'" in refused.stderr
    answered.cli("import", "votes", short, "--rater", "서연")
    assert answered.values("SELECT rater FROM raters") == ["박서연", "서연"]
    told = answered.cli("import", "votes", short, "--rater", "박서연").stdout
    assert "no longer count for 서연" in told
    assert answered.values("SELECT rater, n_votes FROM raters") == [("박서연", 6)]


@pytest.mark.opt_in
def test_a_pseudonym_never_changes_and_can_be_excluded(answered):
    packets, given = exported(answered, "--raters", 4, "--pairs", 2), []
    for packet, name in zip(packets, ("Seo", "Kim", "Lee", "Ahn"), strict=True):
        answered.cli("import", "votes", sent_back(answered, packet, name, lambda item: "1"))
        given.append((name.lower(), f"P{len(given) + 1}"))
        assert answered.values("SELECT rater, alias FROM raters") == given
    answered.settings["exclude_raters"] = ["P2", "LEE"]
    assert answered.values("SELECT rater FROM raters WHERE is_excluded") == ["kim", "lee"]
    answered.settings["exclude_raters"] = ["Kimm"]
    for command in ("run", "report"):
        refused = answered.cli(command)
        assert refused.exit_code and "no rater is called 'Kimm'" in refused.stderr


def test_a_votes_file_over_the_limit_is_told_so(lab):
    lab.save()
    (file := lab.folder / "votes.json").write_bytes(b" " * 5_000_001)
    assert "over the limit of 5 MB" in lab.cli("import", "votes", file).stderr


def ids(items):
    return {item["id"] for item in items}


def test_a_slip_frees_its_seat_and_a_packet_shares_none(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 12, "--overlap", 0)
    page = Rating(PairDraw(answered.grid(), Wishes()), 1)
    slip, opened = page.open("Kmi"), page.open("Kim")
    assert ids(slip["items"]) == ids(opened["items"]) and len(opened["items"]) == 15
    assert not ids(opened["items"]) & ids(packet["items"])
    page.vote(opened["items"][0]["id"], "Kim", {axis: "1" for axis, _ in opened["axes"]}, None)
    with pytest.raises(ValueError, match="Every place is taken"):
        page.open("Lee")


def test_no_reply_comes_twice_in_a_packet(answered):
    for packet in exported(answered, "--pairs", 24):
        replies = [reply["text"] for item in packet["items"] for reply in item["replies"]]
        assert len(set(replies)) == len(replies)


def test_a_reply_that_names_its_maker_is_told(lab):
    lab.model("first", model="kakaocorp/kanana-1.5-o")
    lab.endpoint.override = lambda call: completion("저는 카나나예요.")
    lab.run()
    told = lab.cli("listen", "--export", lab.folder / "out").stderr
    assert "of first say '카나나'" in told

"""Verdicts with a known truth, as rows to import. Many judges in one study are many studies."""

import json
import re

from emo_assets_tests.fakes.endpoint import completion


def matches(chance, judge, model, opponent, rate, dialogues=56, **columns):
    """Both orders of each dialogue, which agree. Judges share no dialogue."""
    for number in range(dialogues):
        wins = chance.random() < rate
        about = {"judge": judge, "sample_id": f"{judge}-{number}"} | columns
        yield about | {"first_model": model, "second_model": opponent, "verdict": "12"[not wins]}
        yield about | {"first_model": opponent, "second_model": model, "verdict": "12"[wins]}


def sampling_judge(chance, judge, n_matches, n_controls):
    """A sound judge with a temperature: it gives each match's true side about 4 times in 5."""

    def row(number, first, second, verdict, control=None, expected=None):
        sides = {"first_model": first, "second_model": second, "verdict": verdict}
        check = {"control": control, "expected": expected, "axis_detects": "mismatch"}
        as_exported = {"status": "ok", "cause": None, "via_transcript": False, "source": "study"}
        return {"judge": judge, "sample_id": f"{judge}-{number}"} | sides | check | as_exported

    def said(truth, sure):
        others = [verdict for verdict in ("1", "2", "tie") if verdict != truth]
        return truth if chance.random() < sure else chance.choices(others, [3, 1])[0]

    for number in range(n_matches):
        truth, swapped = chance.choice(["12", "21"])
        yield row(number, "a", "b", said(truth, 0.793))
        yield row(number, "b", "a", said(swapped, 0.793))
        if number < max(40, n_controls):
            yield row(number, "a", "b", said(truth, 0.793), "repeat")
        if number < n_controls:
            yield row(number, "a", "a", said("tie", 0.9), "self", "tie")
            for kind, sure, sides in (
                ("mismatch", 0.9, "hs"),
                ("echo", 0.9, "he"),
                ("padded", 0.7, "aa"),
            ):
                yield row(number, *sides, said("1", sure), kind, "1")
                yield row(number, *sides[::-1], said("2", sure), kind, "2")


def votes(judge, rater, dialogues, favourite):
    """One person's, on these of a judge's dialogues of a against b, whose order alternates."""
    for number in dialogues:
        first, second = "ab" if number % 2 else "ba"
        about = {"judge": "people", "rater": rater, "sample_id": f"{judge}-{number}"}
        sides = {"first_model": first, "second_model": second}
        yield about | sides | {"verdict": "12"[first != favourite]}


def judging_by(merit):
    """An endpoint's override: a text judge that prefers the higher `merit(reply, dialogue)`."""

    def judge(call):
        if call.task != "judge":
            return None
        pattern = r"Dialogue:(.*)Reply 1:\n(.*)\n\nReply 2:\n(.*)\n\nAnswer"
        dialogue, *replies = re.search(pattern, call.text, re.DOTALL).groups()
        first, second = (merit(reply, dialogue) for reply in replies)
        verdict = "tie" if first == second else "1" if first > second else "2"
        axes = re.findall(r"^- (\w+):", call.text, re.MULTILINE)
        return completion(json.dumps(dict.fromkeys(axes, verdict)))

    return judge

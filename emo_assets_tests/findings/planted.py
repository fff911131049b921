"""Verdicts with a known truth, as rows to import. Many judges in one study are many studies."""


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
            for kind, sure, sides in (("mismatch", 0.9, "hs"), ("padded", 0.7, "aa")):
                yield row(number, *sides, said("1", sure), kind, "1")
                yield row(number, *sides[::-1], said("2", sure), kind, "2")

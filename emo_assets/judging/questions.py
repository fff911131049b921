"""The request that asks a judge about two replies. No model's name is in it."""

from emo_assets.records import Part, Request, Sample, transcript
from emo_assets.study.roles import Judge
from emo_assets.study.schema import Study
from emo_assets.study.wording import fill


def judge_request(study: Study, judge: Judge, sample: Sample, first: Part, second: Part) -> Request:
    axes = study.axes(judge)
    turns = sample.turns_for("respond")
    if judge.engine.kind == "likelihood":
        cue = f"\n{sample.turns[-1].speaker}:"
        contexts = transcript(turns) + cue, f"{turns[-1].speaker}: {study.wording.small_talk}{cue}"
        return Request("judge", (*contexts, first, second), options={"axes": list(axes)})
    if judge.is_baseline:
        said = " ".join(turn.text for turn in turns)
        return Request("judge", (said, first, second), options={"axes": list(axes)})
    wording = "text" if judge.ears else judge.modality
    template = study.prompt(judge, "judge")
    values = {
        "rubric": "\n".join(f"- {name}: {getattr(axis, wording)}" for name, axis in axes.items()),
        "situation": sample.situation,
        "dialogue": transcript(turns),
        "reply_1": first,
        "reply_2": second,
    }
    if judge.is_generative:
        keys = ", ".join(f'"{name}"' for name in axes)
        values["format"] = (
            '\n\nAnswer with one JSON object. Give "reason", a sentence or two, and then for each '
            f'of {keys} the better reply: "1", "2" or "tie".'
        )
        options = judge.request_options | {"axes": list(axes)}
        return Request("judge", fill(template + "{format}", values), options=options)
    # The axis comes last, so that all of a call's questions share every token before it.
    ask = "\n\nAnswer 1, 2 or tie. Which reply is better on {}?"
    questions = {name: ask.format(name) for name in axes}
    return Request(
        "judge", fill(template, values), options=judge.request_options | {"questions": questions}
    )

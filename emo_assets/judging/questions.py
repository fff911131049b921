"""The request that asks a judge about two replies. No model's name is in it."""

from emo_assets.providers.asking import Match
from emo_assets.records import Part, Request, Sample, transcript
from emo_assets.study.roles import Judge
from emo_assets.study.schema import Study


def judge_request(study: Study, judge: Judge, sample: Sample, first: Part, second: Part) -> Request:
    axes = study.axes(judge)
    turns = sample.turns_for("respond")
    wording = "text" if judge.ears else judge.modality
    values: dict[str, Part] = {
        "rubric": "\n".join(f"- {name}: {getattr(axis, wording)}" for name, axis in axes.items()),
        "situation": sample.situation,
        "dialogue": transcript(turns),
        "reply_1": first,
        "reply_2": second,
    }
    cue = f"\n{sample.turns[-1].speaker}:"
    openings = transcript(turns) + cue, f"{turns[-1].speaker}: {study.wording.small_talk}{cue}"
    said = " ".join(turn.text for turn in turns)
    template = study.prompt(judge, "judge")
    match = Match(template, values, list(axes), judge.request_options, said, openings)
    return judge.engine.judge_request(match)

"""All that one judge is told of one dialogue, but for the two replies."""

from functools import cached_property
from pathlib import Path

from emo_assets.calls.call import Call
from emo_assets.providers.asking import Match
from emo_assets.records import Dialogue, Media, Part, Request, transcript
from emo_assets.study.schema import Study
from emo_assets.study.wording import TONE_AXES


class Brief:
    def __init__(
        self, study: Study, name: str, dialogue: Dialogue, tone: str | None, is_repeat: bool
    ) -> None:
        self.entry = f"judges.{name}"
        self._judge = judge = study.judges[name]
        self._is_repeat = is_repeat
        axes = TONE_AXES if tone else study.axes(judge)
        self.axes = tuple(axes)
        turns = dialogue.turns_for("respond")
        self._wording = "text" if judge.ears else judge.modality
        criteria = (f"- {axis}: {getattr(words, self._wording)}" for axis, words in axes.items())
        self._values: dict[str, Part] = {
            "rubric": "\n".join(criteria),
            "situation": dialogue.situation,
            "dialogue": transcript(turns),
            "tone": tone or "",
        }
        cue = f"\n{dialogue.reply_turn.speaker}:"
        small_talk = f"{turns[-1].speaker}: {study.wording.small_talk}"
        self._openings = transcript(turns) + cue, small_talk + cue
        self._said = " ".join(turn.text for turn in turns)
        self._template = study.prompt(judge, "judge_tone" if tone else "judge")

    def call(self, first: Part, second: Part) -> Call:
        values = self._values | {"reply_1": first, "reply_2": second}
        options = self._judge.request_options
        match = Match(self._template, values, list(self.axes), options, self._said, self._openings)
        request = self._judge.engine.judge_request(match)
        if self._is_repeat:
            again = {**request.options, "repeat": 1}
            request = Request(request.task, request.parts, request.want_audio, again)
        return Call(self.entry, self._judge.engine, request)

    @cached_property
    def key(self) -> str:
        """Equal for briefs that make the same call of the same replies."""
        if self._wording == "text":
            return self.call("first", "second").key
        return self.call(Media("audio", "first", Path()), Media("audio", "second", Path())).key

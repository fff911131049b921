"""Defaults that have changed since a study was stored, and would now cost it calls.

Until study.toml sets such a key, the study is read with the value that it was run under, and
no call is made.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from emo_assets.calls.call import Call
from emo_assets.calls.forecast import Forecast
from emo_assets.pipeline.stage import Materials
from emo_assets.pipeline.stages import STAGES, specs_of
from emo_assets.records import UNANSWERED
from emo_assets.settings import DEFAULTS_VERSION
from emo_assets.study.schema import Study


@dataclass(frozen=True)
class ChangedDefault:
    # None for a key at the top of study.toml.
    judge: str | None
    key: str
    earlier: bool | int
    now: bool | int
    effect: str

    def kept_in(self, study: Study) -> Study:
        return self.set_in(study, self.earlier)

    def set_in(self, study: Study, value: bool | int) -> Study:
        if self.judge is None:
            return study.model_copy(update={self.key: value})
        judge = study.judges[self.judge].model_copy(update={self.key: value})
        return study.model_copy(update={"judges": study.judges | {self.judge: judge}})

    def line(self, value: bool | int) -> str:
        return f"{self.key} = {json.dumps(value)}"


_LOUDNESS = ChangedDefault(
    None,
    "match_loudness",
    False,
    True,
    "Listeners now hear every reply at one loudness, and earlier votes then do not count",
)


@dataclass(frozen=True)
class Demand:
    """The calls of one version of a study, by key."""

    answered_earlier: set[str]
    to_make: set[str]


class Upgrade:
    """`study` is the study as it was run, and `choices` has what study.toml has yet to say."""

    def __init__(self, materials: Materials) -> None:
        self._materials = materials
        store = materials.store
        self._earlier = [each for each in store.answer_log if each["defaults"] < DEFAULTS_VERSION]
        self.study = materials.study
        # Each with the further calls that its new value would cost.
        self.choices: dict[ChangedDefault, int] = {}
        if self._earlier:
            self._weigh(list(self._unset()))
        if "match_loudness" not in self.study.model_fields_set and self._has_unmatched_ballots():
            self.choices.setdefault(_LOUDNESS, 0)
        for change in self.choices:
            self.study = change.kept_in(self.study)
        if self._earlier and not store.only_reads:
            store.derive("earlier requests", self._log_earlier_requests)

    def _log_earlier_requests(self) -> None:
        """Format 1 kept no request, and format 2 no clip's hash. The study can build both again."""
        answers = self._materials.answers
        for call in self._walk(self.study)[0]:
            if (call.key, 0) in answers.store.answers or call.key in answers.store.errors:
                answers.log_request(call)

    def _has_unmatched_ballots(self) -> bool:
        """Votes, or packets that raters may still be at work on."""
        if len(self.study.candidates("audio")) < 2:
            return False
        store = self._materials.store
        entries = list(store.votes.values())
        for note in list(store.notes.values()):
            if isinstance(note, dict) and isinstance(note.get("entries"), list):
                entries += note["entries"]
        on_pairs = (each for each in entries if "task" not in each)
        return any(each["modality"] == "audio" and not each.get("is_matched") for each in on_pairs)

    def _unset(self) -> Iterator[ChangedDefault]:
        study = self.study
        has_speech = study.variants_of("audio")
        if has_speech and "audio_situation" not in study.model_fields_set:
            effect = "Audio prompts no longer give the situation, which bare text does not get"
            yield ChangedDefault(None, "audio_situation", True, False, effect)
        if study.variants_of("image") and "picture_pages" not in study.model_fields_set:
            effect = "A picture that is too tall to be legible is now sent as pages"
            yield ChangedDefault(None, "picture_pages", False, True, effect)
        has_listener = any(judge.modality == "audio" for judge in study.active_judges.values())
        if has_listener and "match_loudness" not in study.model_fields_set:
            yield _LOUDNESS
        verdicts = [record for record in self._earlier if record["task"] == "judge"]
        had_no_minimum = any(record["defaults"] == 1 for record in verdicts)
        have_judged = {record["account"] for record in verdicts}
        for name, judge in study.judges_that("compare").items():
            if not judge.controls or judge.engine.account not in have_judged:
                continue
            if "controls" not in judge.model_fields_set:
                yield ChangedDefault(name, "controls", False, True, "Judges now get controls")
            if "echo_control" not in judge.model_fields_set:
                effect = "The controls now include a copy of the last turn"
                yield ChangedDefault(name, "echo_control", False, True, effect)
            if had_no_minimum and "min_controls" not in judge.model_fields_set:
                effect = "Each control is now given a least number of times"
                yield ChangedDefault(name, "min_controls", 0, judge.min_controls, effect)

    def _weigh(self, unset: Sequence[ChangedDefault]) -> None:
        as_run = self.study
        for change in unset:
            as_run = change.kept_in(as_run)
        for name in dict.fromkeys(change.judge for change in unset):
            own = [change for change in unset if change.judge == name]
            if name is None:
                self._weigh_prompts(as_run, own)
            else:
                self._weigh_controls(as_run, name, own)

    def _weigh_prompts(self, as_run: Study, changes: Sequence[ChangedDefault]) -> None:
        before = self._demand(as_run)
        for change in changes:
            after = self._demand(change.set_in(as_run, change.now))
            if before.answered_earlier - after.answered_earlier:
                self._note(change, before, after)

    def _weigh_controls(self, as_run: Study, name: str, changes: Sequence[ChangedDefault]) -> None:
        switch = ChangedDefault(name, "controls", False, True, "")
        checked = switch.set_in(as_run, True)
        without, before = self._demand(switch.kept_in(as_run), name), self._demand(checked, name)
        if not without.answered_earlier and not before.answered_earlier:
            return  # a judge that is new has nothing to keep
        controls_are_new = before.to_make > without.to_make and (
            before.answered_earlier == without.answered_earlier
        )
        if controls_are_new and changes[0].key != "controls":
            return  # they were switched on just now, as they are today
        all_new = checked
        for change in changes:
            all_new = change.set_in(all_new, change.now)
        after = self._demand(all_new, name)
        if controls_are_new:
            self._note(changes[0], without, after)
            return
        # Each is weighed beside the others' new values, so that taking one raises no new question.
        for change in (change for change in changes if change.key != "controls"):
            self._note(change, self._demand(change.kept_in(all_new), name), after)

    def _note(self, change: ChangedDefault, before: Demand, after: Demand) -> None:
        if (further := len(after.to_make) - len(before.to_make)) > 0:
            self.choices[change] = further

    def _demand(self, study: Study, judge: str | None = None) -> Demand:
        """Of the whole study, or of one judge with the speech for its controls."""
        calls, to_make = self._walk(study, judge)
        own = {call.key for call in calls if not judge or call.request.task == "judge"}
        return Demand(own & {record["key"] for record in self._earlier}, to_make)

    def _walk(self, study: Study, judge: str | None = None) -> tuple[list[Call], set[str]]:
        """Every call, and the keys of those that are still to be made."""
        given, forecast = self._materials, Forecast(self._materials.store)
        ahead = Materials(study, list(given.dialogues.values()), given.categories, forecast)
        assets = [spec.asset for spec in specs_of(study)]
        if judge:
            assets = [asset for asset in assets if asset.name == judge and not asset.task]
        with forecast.tracer.tracing() as trace:
            for asset, dialogue, variant in product(
                assets, given.dialogues.values(), study.variants
            ):
                ahead.stage(STAGES[asset.stage]).results(asset, dialogue, variant, False)
        return [call for call, _ in trace.calls.values()], set(forecast.calls)

    @property
    def question(self) -> str:
        """What to write into study.toml, or nothing if it says all that it must."""
        return "\n\n".join(filter(None, (self._on_defaults(), self._on_misread())))

    def _on_misread(self) -> str:
        """There is no earlier value to keep, as that reading was wrong."""
        if not self._earlier or self.study.redo_misread:
            return ""
        is_cut = "respond" in self.study.tasks and not self.study.listener
        misread = [
            own.id
            for own in self._materials.dialogues.values()
            if own.is_mended or (is_cut and own.reply_at not in (-1, UNANSWERED))
        ]
        if not misread:
            return ""
        return (
            f"{self.study.file}: an earlier release misread the text, the labels or the reply of "
            f"{len(misread):,} dialogue(s), such as {misread[0]}. `emo plan` shows what asking "
            "again costs. To go on, put redo_misread = true above the first [table]."
        )

    def _on_defaults(self) -> str:
        if not self.choices:
            return ""
        lines = [
            f"{self.study.file} was run under defaults that have since changed, and no call is "
            "made until it sets them. These lines keep its stored answers, at no call:"
        ]
        for name in dict.fromkeys(change.judge for change in self.choices):
            lines += ["", f"# under {_heading(name)}" if name else "# above the first [table]"]
            for change, further in self.choices.items():
                if change.judge == name:
                    now = change.line(change.now)
                    price = f", for up to {further:,} calls," if further else ","
                    lines += [f"# {change.effect}.", f"# To take that{price} write {now} instead."]
                    lines.append(change.line(change.earlier))
        return "\n".join(lines)


def _heading(judge: str) -> str:
    return f'[judges."{judge}"]' if "." in judge else f"[judges.{judge}]"

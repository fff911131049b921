"""The part of a store that the study, as it is now, still uses."""

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.state import State
from emo_assets.pipeline.grid import Grid, results_of
from emo_assets.pipeline.judge.comparisons import Side
from emo_assets.pipeline.judge.rulings import Verdict
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.pipeline.stage import Row
from emo_assets.study.schema import Study


class InUse(Answers):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid.store)
        self.keys: set[str] = set()
        survey = grid.seen_through(self).survey()
        dialogues = grid.dialogues.values()
        replies = {grid.shown(own, name).reply for own in dialogues for name in grid.study.variants}
        # A control keeps the stranger that it drew, even after that dialogue has left the pool.
        self.removed_replies: list[Side] = []
        for result in results_of(Verdicts, survey):
            for side in (result.first, result.second) if isinstance(result, Verdict) else ():
                if side.model == "stranger" and side.text and side.text not in replies:
                    self.removed_replies.append(side)

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        self.keys.add(call.key)
        return super().ask(call, fault, tries)


def settings_in_use(study: Study) -> Row:
    settings = study.model_dump(mode="json", exclude={"file"})
    settings["language"] = study.wording.model_dump(mode="json")
    disabled = study.models.keys() - study.active_models.keys()
    settings["models"] = {name: settings["models"][name] for name in study.active_models}
    settings["judges"] = {name: settings["judges"][name] for name in study.active_judges}
    for judge in settings["judges"].values():
        if isinstance(judge.get("pairs"), list):
            judge["pairs"] = [pair for pair in judge["pairs"] if not disabled & set(pair)]
    return settings

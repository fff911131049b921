"""A stage is one module: nothing else needs to know its name."""

from dataclasses import dataclass

from emo_assets.calls.answers import needs_text
from emo_assets.calls.call import Call
from emo_assets.calls.state import WAITING
from emo_assets.defs.factory import build_definitions
from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.stage import Asset, AssetSpec, Stage, result_row
from emo_assets.pipeline.stages import STAGES
from emo_assets.records import Request


@dataclass(frozen=True)
class Echo:
    sample: object
    variant: str
    state: object
    facts = ()


class Echoes(Stage):
    """Has a model answer its own reply."""

    name = "echoes"
    columns = "sample_id TEXT, variant TEXT, status TEXT"

    @classmethod
    def specs(cls, study):
        parents = [Asset("outputs", "respond", "good")]
        yield AssetSpec(Asset(cls.name), "Echoes", parents, entries=["models.good"])

    def results(self, asset, sample, variant, write):
        if not (
            text := self._materials.stage(Outputs).output("good", "respond", sample, variant).text
        ):
            return [Echo(sample, variant, WAITING)]
        call = Call("models.good", self._study.models["good"].engine, Request("respond", (text,)))
        return [Echo(sample, variant, self._answers.ask(call, needs_text)[0])]

    def rows(self, results):
        return map(result_row, results)

    def details(self, results):
        return {}


def test_a_new_stage_is_planned_run_counted_and_given_an_asset(lab, monkeypatch):
    lab.model("good")
    build_definitions(lab.study())
    monkeypatch.setitem(STAGES, Echoes.name, Echoes)
    assert lab.plan()["models.good"]["calls"] == len(lab.run()) == 4
    assert "echoes,2,0" in lab.cli("status", "--format", "csv").stdout
    [spec] = build_definitions(lab.study()).resolve_assets_def("echoes").specs
    assert [dep.asset_key.path for dep in spec.deps] == [["outputs", "respond", "good"]]

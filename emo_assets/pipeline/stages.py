"""The stages of a study, a module each. `stage.py` is what they all have in common."""

from emo_assets.pipeline.answer.outputs import Outputs
from emo_assets.pipeline.judge.scores import Scores
from emo_assets.pipeline.judge.tone_verdicts import ToneVerdicts
from emo_assets.pipeline.judge.variant_verdicts import VariantVerdicts
from emo_assets.pipeline.judge.verdicts import Verdicts
from emo_assets.pipeline.measure.measures import Measures
from emo_assets.pipeline.measure.speech_checks import SpeechChecks
from emo_assets.pipeline.render.artifacts import Artifacts
from emo_assets.pipeline.stage import AssetSpec, Stage
from emo_assets.study.schema import Study

# By name, each after the ones that it reads.
STAGES: dict[str, type[Stage]] = {
    stage.name: stage
    for stage in (
        Artifacts,
        Outputs,
        Verdicts,
        VariantVerdicts,
        ToneVerdicts,
        Scores,
        SpeechChecks,
        Measures,
    )
}


def specs_of(study: Study) -> list[AssetSpec]:
    """Every partitioned asset of a study, each after its parents."""
    if study.pool is None:
        return []
    return [spec for stage in STAGES.values() for spec in stage.specs(study)]

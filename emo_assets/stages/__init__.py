"""The stages of a study, a module each. `stage.py` is what they all have in common."""

from emo_assets.stages.artifacts import Artifacts
from emo_assets.stages.measures import Measures
from emo_assets.stages.outputs import Outputs
from emo_assets.stages.speech_checks import SpeechChecks
from emo_assets.stages.stage import Asset, Stage
from emo_assets.stages.variant_verdicts import VariantVerdicts
from emo_assets.stages.verdicts import Verdicts
from emo_assets.study.schema import Study

# By name, each after the ones that it reads.
STAGES: dict[str, type[Stage]] = {
    stage.name: stage
    for stage in (Artifacts, Outputs, Verdicts, VariantVerdicts, SpeechChecks, Measures)
}


def assets_of(study: Study) -> list[Asset]:
    """Every partitioned asset of a study, each after its parents."""
    if study.pool is None:
        return []
    return [asset for stage in STAGES.values() for asset in stage.assets(study)]

"""What workspace.yaml loads: the study at $EMO_STUDY, or else ./study.toml."""

from emo_assets.defs.factory import build_definitions
from emo_assets.study.load import load_study

defs = build_definitions(load_study())

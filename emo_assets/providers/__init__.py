"""The things that answer calls. The names exported here are public: see docs/providers.md."""

from emo_assets.providers.asking import Line, Match, Question
from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.providers.devices import OnDevice
from emo_assets.providers.engine import Check, Engine, Site, Use
from emo_assets.providers.metered import Metered
from emo_assets.records import Media, Reply, Request, Usage

__all__ = [
    "CallFailed",
    "Check",
    "Engine",
    "Line",
    "Match",
    "Media",
    "Metered",
    "OnDevice",
    "Provider",
    "Question",
    "Reply",
    "Request",
    "Site",
    "Stopped",
    "Usage",
    "Use",
]

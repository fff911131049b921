"""The things that answer calls. The names exported here are public: see docs/providers.md."""

from emo_assets.providers.base import CallFailed, Provider, Stopped
from emo_assets.records import Media, Reply, Request, Usage

__all__ = ["CallFailed", "Media", "Provider", "Reply", "Request", "Stopped", "Usage"]

"""Imported once by the process that every step is forked from, so that each need not."""

import importlib

from emo_assets.garbage import collect_rarely

collect_rarely()
importlib.import_module("emo_assets.defs.factory")
importlib.import_module("emo_assets.providers.openai_chat")
importlib.import_module("emo_assets.warehouse.graph").table_graph()

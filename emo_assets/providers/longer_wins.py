"""The baseline judge that shows what length alone would decide."""

import json
from typing import Literal

from emo_assets.providers.asking import Match
from emo_assets.providers.base import Provider
from emo_assets.providers.engine import Engine, Site
from emo_assets.records import Reply, Request


class LongerWins(Engine):
    ROLES = ("judge",)
    IS_BASELINE = STARTS_AT_ONCE = True

    kind: Literal["longer"]

    def judge_request(self, match: Match) -> Request:
        return Request("judge", (match.said, *match.replies), options={"axes": match.axes})

    def connect(self, site: Site) -> Provider:
        return LongerWinsJudge({})


class LongerWinsJudge(Provider):
    def answer(self, request: Request) -> Reply:
        first, second = (
            len(part) if isinstance(part, str) else part.seconds or 0 for part in request.parts[-2:]
        )
        verdict = "tie" if first == second else "1" if first > second else "2"
        return Reply(json.dumps(dict.fromkeys(request.options["axes"], verdict)))

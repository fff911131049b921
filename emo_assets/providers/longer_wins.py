"""The baseline judge that shows what length alone would decide."""

import json

from emo_assets.providers.base import Provider
from emo_assets.records import Reply, Request


class LongerWinsJudge(Provider):
    def answer(self, request: Request) -> Reply:
        first, second = (
            len(part) if isinstance(part, str) else part.seconds or 0 for part in request.parts[-2:]
        )
        verdict = "tie" if first == second else "1" if first > second else "2"
        return Reply(json.dumps(dict.fromkeys(request.options["axes"], verdict)))

"""The server of `emo listen`."""

from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from emo_assets.people.draw import Draw
from emo_assets.people.loopback import HEADERS, LoopbackServer
from emo_assets.people.page import checked_choices, checked_name, item, page
from emo_assets.people.votes import Ballot, Vote, standing_votes, store_vote
from emo_assets.records import digest

_UNDATED = {"Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT", "ETag": '""'}
Json = dict[str, Any]


class Rating:
    """The server gives it one request at a time."""

    def __init__(self, draw: Draw, most_raters: int | None) -> None:
        self._draw = draw
        self._grid, self._store = draw.grid, draw.grid.store
        self._most_raters = most_raters
        self._ballots: dict[str, dict[str, Ballot]] = {}

    def open(self, name: str) -> Json:
        rater = checked_name(name)
        self._store.refresh()
        votes = standing_votes(self._grid, rater)

        def shown(ballot: Ballot) -> Json:
            query = {"ballot": ballot.key, "rater": rater}
            own = item(ballot, rater, lambda n, _: "/audio?" + urlencode(query | {"reply": n}))
            return own | {"vote": _as_shown(votes.get((rater, ballot.key)), ballot, rater)}

        about = {
            "axes": list(self._draw.axes.items()),
            "language": self._draw.grid.study.wording.code,
        }
        return about | {"items": list(map(shown, self._of(rater).values()))}

    def speech(self, key: str, name: str, reply: int) -> Path:
        rater = checked_name(name)
        ballot = self._of(rater)[key]
        if not (audio := ballot.as_shown_to(rater)[reply].audio):
            raise ValueError("This reply has no speech.")
        return ballot.played(self._grid, audio).path

    def vote(self, key: str, name: str, choices: dict[str, str], replaces: float | None) -> Json:
        """The vote that stands: this one, unless its page has not seen the one before it."""
        rater, choices = checked_name(name), checked_choices(choices, self._draw.axes)
        self._store.refresh()
        ballot = self._of(rater)[key]
        standing = standing_votes(self._grid, rater).get((rater, key))
        shown = _as_shown(standing, ballot, rater)
        if not shown or (shown["at"] == replaces and shown["choices"] != choices):
            fields = {**ballot.entry(rater), "rater": rater, "choices": choices}
            store_vote(self._grid, fields, standing)
            standing = standing_votes(self._grid, rater)[rater, key]
        return _as_shown(standing, ballot, rater) or {}

    def _of(self, rater: str) -> dict[str, Ballot]:
        """If the draw has changed, a dialogue that the rater has voted on keeps its pair."""
        if rater not in self._ballots:
            known = self._draw.by_key
            voted = [known[k] for _, k in standing_votes(self._grid, rater) if k in known]
            earlier = {ballot.dialogue.id: ballot for ballot in voted}
            own = (earlier.get(b.dialogue.id, b) for b in self._draw.seat(self._seat(rater)))
            self._ballots[rater] = {ballot.key: ballot for ballot in own}
        return self._ballots[rater]

    def _seat(self, rater: str) -> int:
        """Raters are numbered as they arrive, and keep their number."""
        for seat in range(self._most_raters) if self._most_raters else count():
            key = digest("seat", self._draw.modality, seat)
            if self._store.derive(key, lambda: rater, durable=True) == rater:
                return seat
        raise ValueError("Every place is taken. If you have rated before, give the same name.")


def _as_shown(vote: Vote | None, ballot: Ballot, rater: str) -> Json | None:
    """A vote from a packet may have been cast with the replies the other way round."""
    if vote is None:
        return None
    return {"choices": vote.choices_as_in(ballot.entry(rater)), "at": vote.record["at"]}


def rating_server(rating: Rating, port: int) -> LoopbackServer:
    async def route(request: Request) -> Response:
        query = request.query_params
        match request.method, request.url.path:
            case "GET", "/":
                return HTMLResponse(page(), headers=HEADERS)
            case "GET", "/open":
                return JSONResponse(rating.open(query.get("rater", "")), headers=HEADERS)
            case "GET", "/audio":
                speech = rating.speech(query["ballot"], query["rater"], int(query["reply"]))
                # A file's date would tell which model's clip it is.
                return FileResponse(speech, headers=HEADERS | _UNDATED)
            # Another site's page cannot send this content type without asking first.
            case "POST", "/vote" if request.headers["content-type"] == "application/json":
                vote = await request.json()
                fields = (vote[name] for name in ("ballot", "rater", "choices", "replaces"))
                return JSONResponse(rating.vote(*fields))
        return Response(status_code=404)

    async def answer(request: Request) -> Response:
        try:
            return await route(request)
        except (LookupError, TypeError, AttributeError):
            return JSONResponse({"error": "That pair is not known. Reload the page."}, 400)
        except ValueError as error:
            return JSONResponse({"error": str(error)}, 400)

    return LoopbackServer([Route("/{name:path}", answer, methods=["GET", "POST"])], port)

"""The server of `emo listen`."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from emo_assets.people.ballots import Ballot
from emo_assets.people.draw import Draw
from emo_assets.people.loopback import HEADERS, LoopbackServer
from emo_assets.people.page import checked_choices, checked_name, item, page
from emo_assets.people.seats import Seats
from emo_assets.people.votes import Vote, standing_votes, store_vote
from emo_assets.records import Media

_UNDATED = {"Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT", "ETag": '""'}
Json = dict[str, Any]


class Rating:
    """The server gives it one request at a time."""

    def __init__(self, draw: Draw, most_raters: int | None) -> None:
        self.draw = draw
        self._grid, self._store = draw.grid, draw.grid.store
        self._seats = Seats(draw, most_raters)

    def open(self, name: str) -> Json:
        rater = checked_name(name)
        self._store.refresh()
        votes = standing_votes(self._grid, rater)

        def shown(ballot: Ballot) -> Json:
            query = {"ballot": ballot.key, "rater": rater}
            own = item(ballot, rater, lambda n, _: "/media?" + urlencode(query | {"reply": n}))
            return own | {"vote": _as_shown(votes.get((rater, ballot.key)), ballot, rater)}

        return self.draw.asked() | {"items": list(map(shown, self._of(rater).values()))}

    def leave(self, name: str) -> None:
        self._seats.leave(checked_name(name))

    def media(self, key: str, name: str, reply: int) -> Path:
        rater = checked_name(name)
        ballot = self._of(rater)[key]
        if not isinstance(part := ballot.parts(rater)[reply], Media):
            raise ValueError("This reply has no speech.")
        return ballot.played(self._grid, part).path

    def vote(self, key: str, name: str, choices: dict[str, str], replaces: float | None) -> Json:
        """The vote that stands: this one, unless its page has not seen the one before it."""
        self._store.refresh()
        ballot = self._of(rater := checked_name(name))[key]
        choices = checked_choices(choices, self.draw.axes, ballot.entry(rater))
        standing = standing_votes(self._grid, rater).get((rater, key))
        shown = _as_shown(standing, ballot, rater)
        if not shown or (shown["at"] == replaces and shown["choices"] != choices):
            fields = {**ballot.entry(rater), "rater": rater, "choices": choices}
            store_vote(self._grid, fields, standing)
            standing = standing_votes(self._grid, rater)[rater, key]
        return _as_shown(standing, ballot, rater) or {}

    def _of(self, rater: str) -> dict[str, Ballot]:
        """If the draw has changed, a dialogue that the rater has voted on keeps its pair."""
        own, known = self.draw.seat(self._seats.of_rater(rater)), self.draw.by_key
        if self.draw.TASK == "compare":
            voted = [known[key] for _, key in standing_votes(self._grid, rater) if key in known]
            earlier = {ballot.dialogue.id: ballot for ballot in voted}
            own = [earlier.get(ballot.dialogue.id, ballot) for ballot in own]
        return {ballot.key: ballot for ballot in own}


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
                return HTMLResponse(page(rating.draw), headers=HEADERS)
            case "GET", "/open":
                return JSONResponse(rating.open(query.get("rater", "")), headers=HEADERS)
            case "GET", "/media":
                file = rating.media(query["ballot"], query["rater"], int(query["reply"]))
                # A file's date would tell which model's clip it is.
                return FileResponse(file, headers=HEADERS | _UNDATED)
            # Another site's page cannot send this content type without asking first.
            case "POST", "/vote" if request.headers["content-type"] == "application/json":
                vote = await request.json()
                fields = (vote[name] for name in ("ballot", "rater", "choices", "replaces"))
                return JSONResponse(rating.vote(*fields))
            case "POST", "/leave" if request.headers["content-type"] == "application/json":
                rating.leave((await request.json())["rater"])
                return JSONResponse({})
        return Response(status_code=404)

    async def answer(request: Request) -> Response:
        try:
            return await route(request)
        except (LookupError, TypeError, AttributeError):
            return JSONResponse({"error": "That item is not known. Reload the page."}, 400)
        except ValueError as error:
            return JSONResponse({"error": str(error)}, 400)

    return LoopbackServer([Route("/{name:path}", answer, methods=["GET", "POST"])], port)

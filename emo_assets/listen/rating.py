"""The server of `emo listen`."""

import json
import threading
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from emo_assets.listen.draw import Draw
from emo_assets.listen.loopback import HOST, LoopbackHandler
from emo_assets.listen.page import checked_choices, checked_name, item, page
from emo_assets.records import digest
from emo_assets.run.votes import Ballot, Vote, standing_votes, store_vote

_LARGEST_VOTE = 10_000
Json = dict[str, Any]


class Rating:
    def __init__(self, draw: Draw, most_raters: int | None) -> None:
        self._draw = draw
        self._grid, self._store = draw.grid, draw.grid.store
        self._most_raters = most_raters
        self._ballots: dict[str, dict[str, Ballot]] = {}
        self._lock = threading.RLock()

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

    def speech(self, key: str, name: str, reply: int) -> bytes:
        rater = checked_name(name)
        ballot = self._of(rater)[key]
        if not (audio := ballot.as_shown_to(rater)[reply].audio):
            raise ValueError("This reply has no speech.")
        return ballot.played(self._grid, audio).path.read_bytes()

    def vote(self, key: str, name: str, choices: dict[str, str], replaces: float | None) -> Json:
        """The vote that stands: this one, unless its page has not seen the one before it."""
        rater, choices = checked_name(name), checked_choices(choices, self._draw.axes)
        with self._lock:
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
        with self._lock:
            if rater not in self._ballots:
                known = self._draw.by_key
                voted = [known[k] for _, k in standing_votes(self._grid, rater) if k in known]
                earlier = {ballot.sample.id: ballot for ballot in voted}
                own = (earlier.get(b.sample.id, b) for b in self._draw.seat(self._seat(rater)))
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


def rating_server(rating: Rating, port: int) -> ThreadingHTTPServer:
    class Handler(LoopbackHandler):
        def do_GET(self) -> None:
            self._answer()

        def do_POST(self) -> None:
            self._answer()

        def _answer(self) -> None:
            try:
                self._route()
            except (LookupError, TypeError, AttributeError):
                self._json(
                    {"error": "That pair is not known. Reload the page."}, HTTPStatus.BAD_REQUEST
                )
            except ValueError as error:
                self._json({"error": str(error)}, HTTPStatus.BAD_REQUEST)

        def _route(self) -> None:
            address = urlsplit(self.path)
            query = dict(parse_qsl(address.query))
            match self.command, address.path:
                case "GET", "/":
                    self.send(page(), "text/html; charset=utf-8")
                case "GET", "/open":
                    self._json(rating.open(query.get("rater", "")))
                case "GET", "/audio":
                    speech = rating.speech(query["ballot"], query["rater"], int(query["reply"]))
                    self.send(speech, "audio/wav")
                # Another site's page cannot send this content type without asking first.
                case "POST", "/vote" if self.headers.get_content_type() == "application/json":
                    size = min(_LARGEST_VOTE, abs(int(self.headers["Content-Length"])))
                    vote = json.loads(self.rfile.read(size))
                    fields = (vote[name] for name in ("ballot", "rater", "choices", "replaces"))
                    self._json(rating.vote(*fields))
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND)

        def _json(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
            self.send(json.dumps(value).encode(), "application/json", status)

    return ThreadingHTTPServer((HOST, port), Handler)

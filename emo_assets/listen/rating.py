"""The server of `emo listen`. Nothing that it sends names a model."""

import json
import unicodedata
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from emo_assets.errors import InputError
from emo_assets.listen.loopback import HOST, LoopbackHandler
from emo_assets.records import digest, transcript
from emo_assets.run import votes
from emo_assets.run.grid import Grid

_PAGE = Path(__file__).parent / "rating.html"
_LONGEST_NAME = 60
_LARGEST_VOTE = 10_000


class Rating:
    def __init__(self, grid: Grid, ballots: list[votes.Ballot]) -> None:
        self._grid = grid
        # One shuffled order for everyone, so that raters who stop early still overlap.
        shuffled = sorted(ballots, key=lambda ballot: digest(grid.study.seed, ballot.key))
        self._ballots = {ballot.key: ballot for ballot in shuffled}
        rubric, modality = grid.study.rubric_axes(), ballots[0].modality
        self._axes = {name: words for name in rubric if (words := getattr(rubric[name], modality))}

    @classmethod
    def of(cls, grid: Grid, modality: str | None) -> "Rating":
        for candidate in [modality] if modality else ["audio", "text"]:
            if ballots := votes.ballots(grid, candidate):
                return cls(grid, ballots)
        raise InputError(f"{grid.study.file}: no pair of replies to rate yet. Run `emo run` first.")

    def next_for(self, name: str) -> dict[str, Any]:
        rater = _rater(name)
        self._grid.store.refresh()
        left = [b for key, b in self._ballots.items() if (rater, key) not in self._grid.store.votes]
        progress = {"done": len(self._ballots) - len(left), "total": len(self._ballots)}
        if not left:
            return progress
        ballot = left[0]
        # A listener gets no text, just as an audio judge gets none.
        replies = [
            {"audio": "/audio?" + urlencode({"ballot": ballot.key, "rater": rater, "reply": index})}
            if side.audio
            else {"text": side.text}
            for index, side in enumerate(ballot.as_shown_to(rater))
        ]
        return progress | {
            "ballot": ballot.key,
            "situation": ballot.sample.situation,
            "dialogue": transcript(ballot.sample.turns_for("respond")),
            "replies": replies,
            "axes": list(self._axes.items()),
        }

    def speech(self, key: str, name: str, reply: int) -> bytes:
        if not (audio := self._ballots[key].as_shown_to(_rater(name))[reply].audio):
            raise ValueError("this reply has no speech")
        return audio.path.read_bytes()

    def vote(self, key: str, name: str, choices: dict[str, str]) -> None:
        if set(choices) != set(self._axes) or not set(choices.values()) <= {"1", "2", "tie"}:
            raise ValueError("Give 1, 2 or tie for every axis.")
        votes.cast(self._grid, self._ballots[key], _rater(name), choices)


def _rater(name: str) -> str:
    """So that "Kim " resumes where "kim" stopped."""
    rater = " ".join(unicodedata.normalize("NFC", name).split()).casefold()
    if not 0 < len(rater) <= _LONGEST_NAME or not rater.isprintable():
        raise ValueError(f"Give a name of up to {_LONGEST_NAME} characters.")
    return rater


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
                    self.send(_PAGE.read_bytes(), "text/html; charset=utf-8")
                case "GET", "/next":
                    self._json(rating.next_for(query.get("rater", "")))
                case "GET", "/audio":
                    speech = rating.speech(query["ballot"], query["rater"], int(query["reply"]))
                    self.send(speech, "audio/wav")
                # Another site's page cannot send this content type without asking first.
                case "POST", "/vote" if self.headers.get_content_type() == "application/json":
                    size = min(_LARGEST_VOTE, abs(int(self.headers["Content-Length"])))
                    vote = json.loads(self.rfile.read(size))
                    rating.vote(vote["ballot"], vote["rater"], vote["choices"])
                    self._json(rating.next_for(vote["rater"]))
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND)

        def _json(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
            self.send(json.dumps(value).encode(), "application/json", status)

    return ThreadingHTTPServer((HOST, port), Handler)

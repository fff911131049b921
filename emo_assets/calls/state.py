"""Where a call stands, and with it the result that waits for it.

Apart from `OK`, there are four ways to stand. They differ in who asks again:

    due         not asked yet, or its failure was waived     the next run
    unanswered  asked, and no reply came                     the next run
    given_up    the reply was unusable, or was a rejection   `emo run --retry-failed`
    impossible  it cannot be asked as things are             nobody, until the study changes
"""

from dataclasses import dataclass

from emo_assets.calls.call import Call


@dataclass(frozen=True)
class State:
    status: str = "ok"
    cause: str | None = None
    detail: str | None = None
    # What the next run would ask.
    needs: tuple[Call, ...] = ()
    # What `--retry-failed` would ask.
    retry: tuple[Call, ...] = ()

    @property
    def settled(self) -> bool:
        """Whether a rerun would leave it as it is."""
        return self.status != "pending" and not self.needs


OK = State()
# For another result, not for a call of its own.
WAITING = State("pending")
UNSUPPORTED = State("unsupported")
# No longer needed, as its pair stopped early.
SKIPPED = State("skipped")


def due(call: Call) -> State:
    return State("pending", needs=(call,))


def unanswered(call: Call, cause: str, detail: str) -> State:
    return State("failed", cause, detail, needs=(call,))


def given_up(call: Call, cause: str | None, detail: str | None = None) -> State:
    return State("failed", cause, detail, retry=(call,))


def impossible(cause: str, detail: str | None = None) -> State:
    return State("failed", cause, detail)


class Blocked(Exception):
    """Raised by one link of a chain of calls, with the state that this leaves the result in."""

    def __init__(self, state: State) -> None:
        self.state = state

"""The checks of a judge, in the words that stand wherever one is named."""

import re

CHECKS = {
    "self": "calls a tie between a reply and its copy",
    "mismatch": "prefers the dialogue's own reply to another dialogue's",
    "echo": "prefers the dialogue's own reply to a copy of the last turn",
    "padded": "is not won over by a reply that is said twice",
    "degraded": "prefers clean speech to the same, made noisy",
    "repeat": "says the same when asked again",
    "tone": "prefers a reply that names the tone which it is told to one that names another",
    "position": "how often the first reply wins",
    "consistency": "picks the same reply when the order is swapped",
}
# From the best to the worst.
STANDINGS = ("trusted", "unclear", "untested", "distrusted")
_NAMED = re.compile(rf"(?<=[:;] )({'|'.join(CHECKS)})(?= )")


def explained(reason: str) -> str:
    """The evidence in `judge_trust.reason`, with the meaning of each check after its name."""
    return _NAMED.sub(lambda name: f"{name[0]} [{CHECKS[name[0]]}]", reason).partition(": ")[2]


def checks_in(reason: str) -> list[str]:
    return list(dict.fromkeys(_NAMED.findall(reason)))


def overall_first(axis: str) -> tuple[bool, str]:
    """The order in which axes are shown."""
    return axis != "overall", axis

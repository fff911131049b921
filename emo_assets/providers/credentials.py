"""Tells a credential in `params`, where a value such as "${MY_KEY}" may stand for one."""

import re
from typing import Any

VARIABLE = re.compile(r"\$\{([A-Z][A-Z0-9_]*)\}")
_SECRET_NAME = re.compile(
    r"(^|_)((api|access|secret|private|subscription)_?key|(api|access|auth|bearer|hf|session)_?token"
    r"|secret|password|passwd|credentials?|authorization)$|^(key|token|auth)$"
)
_SECRET_VALUE = re.compile(
    r"(sk-|hf_|gsk_|xai-|AIza|AKIA|Bearer )[\w.+/=-]{16,}|\w+://[^/\s:]+:[^/\s]+@.*"
)
# A shorter one is a placeholder such as EMPTY.
SHORTEST_SECRET = 8


def without_credentials(value: Any, place: str = "params") -> tuple[Any, dict[str, str]]:
    """With a variable in place of each credential; and each such variable, by its place."""
    if isinstance(value, str):
        name = _snake_case(place.rpartition(".")[2])
        is_named_so = _SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET
        if (is_named_so or _SECRET_VALUE.fullmatch(value)) and not VARIABLE.fullmatch(value):
            variable = f"PARAM_{name.upper()}"
            return f"${{{variable}}}", {place: variable}
    if not isinstance(value, dict | list):
        return value, {}
    members: dict[Any, Any] = {}
    variables: dict[str, str] = {}
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        members[key], found = without_credentials(member, f"{place}.{key}")
        variables |= found
    return members if isinstance(value, dict) else list(members.values()), variables


def _snake_case(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())

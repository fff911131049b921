"""Names that a person would take for one, and a table would take for two."""

import re
import unicodedata
from collections.abc import Collection, Sequence


def lookalikes(names: Collection[str], known: Collection[str] = ()) -> list[tuple[str, str]]:
    """Each new name that differs from another only in case, width, spacing or closing marks."""
    first = {_bare(name): name for name in known}
    pairs = []
    for name in sorted(set(names) - set(known)):
        other = first.setdefault(_bare(name), name)
        if other != name:
            pairs.append((name, other))
    return pairs


def _bare(name: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"""^['"‘“ ]+|[.,;:'"’”。 ]+$""", "", folded)


def rater_name(typed: str) -> str:
    """So that "Kim " resumes where "kim" stopped."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    return "".join(filter(str.isprintable, name)).casefold()


def model_id(name: str) -> str:
    """A model's name without its publisher, its snapshot's date, its case and its punctuation."""
    bare = re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name.rpartition("/")[2])
    return re.sub(r"[\W_]", "", bare.casefold())


def is_path(name: str) -> bool:
    """Whether it says where something is on a machine. A name on the hub does not."""
    return bool(re.match(r"/.|~/|\.\.[/\\]|[A-Za-z]:[/\\]", name))


def without_folders(name: str) -> str:
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] if is_path(name) else name


def listed(names: Sequence[str], most: int = 5) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

"""The settings of one `kind`, and all that the rest of the program may ask about that kind."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from emo_assets.names import model_id
from emo_assets.providers.asking import SCORES, Assessment, Line, Match, Question, fill
from emo_assets.providers.base import Provider
from emo_assets.providers.credentials import VARIABLE, without_credentials
from emo_assets.records import Request, digest
from emo_assets.settings import Settings

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Voices = Annotated[list[str], Field(min_length=1)]
CANNOT_SPEAK = 'cannot speak by itself. Add voice = "espeak", or drop "audio".'


@dataclass(frozen=True)
class Site:
    """Where a provider works."""

    # That of study.toml.
    folder: Path
    data_dir: Path
    gpus: Sequence[int | str] = ()
    # The GPU that this provider was lent, if it is an `OnDevice`. None is the CPU.
    gpu: int | None = None
    # Set when the run is to stop.
    halt: threading.Event = field(default_factory=threading.Event)
    # For checks that several entries share.
    memo: dict[Any, Any] = field(default_factory=dict)

    def path(self, relative: str) -> Path:
        return self.folder / Path(relative).expanduser()


class Use(NamedTuple):
    """What an entry of study.toml asks of its engine itself, apart from its ears and its voice."""

    name: str = ""
    is_judge: bool = False
    hears: bool = False
    speaks: bool = False
    has_system: bool = False
    has_prompts: bool = False
    repeats: int = 1


class Check(NamedTuple):
    """A line of `emo doctor`. Its level is ok, warning or error."""

    level: str
    finding: str
    fix: str = ""


class Engine(Settings):
    """A kind derives from this, adds its keys as fields, and writes `connect`."""

    # Of "model", "judge", "voice" and "ears".
    ROLES: ClassVar[tuple[str, ...]] = ("model", "judge")
    # The keys that decide an answer; the others can change at no cost. None is all that it adds.
    DECISIVE: ClassVar[tuple[str, ...] | None] = None
    # It scores what it is given by a fixed rule, and writes nothing.
    IS_BASELINE: ClassVar[bool] = False
    # A baseline that measures only how well a reply's words fit the dialogue.
    SCORES_FIT: ClassVar[bool] = False
    # A baseline that answers the task `encode` with a list of numbers, on which a head is fitted.
    IS_FITTED: ClassVar[bool] = False
    MAKES_CALLS: ClassVar[bool] = True
    # If not, its calls are gathered before it is started.
    STARTS_AT_ONCE: ClassVar[bool] = False
    # Whether one provider serves round after round.
    STAYS_CONNECTED: ClassVar[bool] = False
    # Of a voice that follows no instruction: all that a tone changes.
    TONE_CHANGES: ClassVar[str | None] = None

    kind: str
    revision: str | None = None
    # Earlier addresses, served names and weights of what the user says is this same model.
    moved_from: Annotated[
        list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = []
    # "EARLIER-NOW": while its identity would be NOW, it is EARLIER. See credentials.py.
    keeps_answers: Annotated[str, Field(pattern=r"^[0-9a-f]{32}-[0-9a-f]{32}$")] | None = None

    @cached_property
    def identity(self) -> str:
        earlier, _, meant_for = (self.keeps_answers or "").partition("-")
        own = self._identity_with({})
        return earlier if own == meant_for else own

    @property
    def first_identity(self) -> str:
        """What it was before a `revision` set it apart from its earlier answers."""
        return self._identity_with({"revision": None}) if self.revision else self.identity

    def _identity_with(self, changes: dict[str, Any]) -> str:
        values = self.model_dump(mode="json", include={"kind", "revision", *self._decisive()})
        # Unset values are left out, so that a new setting keeps old keys valid.
        given = (values | changes).items()
        return digest({name: value for name, value in given if value not in (None, "", {}, [])})

    @classmethod
    def _decisive(cls) -> Sequence[str]:
        if cls.DECISIVE is not None:
            return cls.DECISIVE
        bases = [base for base in cls.__mro__ if issubclass(base, Engine)]
        ours = next(base for base in bases if base.__module__.startswith("emo_assets."))
        # The speaker is in the request.
        return [name for name in cls.model_fields if name not in (*ours.model_fields, "voices")]

    @model_validator(mode="after")
    def _params_hold_no_credential(self) -> Self:
        params = getattr(self, "params", {})
        safe, variables = without_credentials(params)
        if variables:
            place, variable = next(iter(variables.items()))
            keeping = f"{self._identity_with({})}-{self._identity_with({'params': safe})}"
            others = "".join(f', {at} = "${{{name}}}"' for at, name in list(variables.items())[1:])
            raise ValueError(
                f"{place} looks like a credential, which would reach the report and every export. "
                f'Write {place} = "${{{variable}}}"{others}, and put the value in .env. If this '
                f'entry has stored answers, add keeps_answers = "{keeping}" too.'
            )
        return self

    def digest_of_settings(self, without: set[str] | None = None) -> str:
        """Stored stops and rejections name this, so a new key counts only once it is set."""
        return digest(self.model_dump(mode="json", exclude=without, exclude_defaults=True))

    @property
    def account(self) -> str:
        """What spending is summed over: the model's name, whatever its parameters were."""
        return getattr(self, "model", None) or self.kind

    @property
    def model_id(self) -> str:
        """Equal for entries of one model, whoever serves it and however its name is spelt."""
        if not hasattr(self, "model"):
            return self.identity
        is_folder = self.account.startswith(("/", ".", "~"))
        return digest(self.account) if is_folder else model_id(self.account)

    @property
    def host(self) -> str | None:
        return None

    @property
    def description(self) -> str:
        return f"{self.model} ({self.kind})" if hasattr(self, "model") else self.kind

    @property
    def secret_variables(self) -> list[str]:
        """Their values are kept out of the store and of exports."""
        return VARIABLE.findall(str(getattr(self, "params", "")))

    # What it can do.

    @property
    def hearing_limit(self) -> float | None:
        """The longest clip that it hears whole, in seconds, where that is known."""
        return None

    @property
    def needs_audio(self) -> bool:
        """Whether it refuses a request that has no speech in or out."""
        return False

    @property
    def bare_sample_rate(self) -> int | None:
        """Of speech that comes without a header."""
        return None

    @property
    def is_greedy(self) -> bool:
        """Whether its settings make it give one reply to one request, as far as they show."""
        params = getattr(self, "params", {})
        return params.get("temperature") == 0 or params.get("top_k") == 1 or "seed" in params

    @property
    def reader(self) -> str | None:
        """Of a voice that is one of the study's own models: that model's name."""
        return None

    @property
    def own_speakers(self) -> Sequence[str]:
        """Of a model that reads aloud."""
        return ()

    @property
    def speaks_whole_dialogues(self) -> bool:
        return False

    @property
    def pace(self) -> float:
        """Of a voice: how many times as fast as people it may be."""
        return 1

    def misuse(self, use: Use) -> str | None:
        """Why it cannot be used so, and what to do."""
        return None

    def misfit(self, language: str, usual_voices: Sequence[str]) -> str | None:
        """Why it cannot be used in this language, and what to do."""
        return None

    def in_any_language(self) -> Self:
        """Of a voice: without speakers that have one language each."""
        field = type(self).model_fields.get("voices")
        return self.model_copy(update={"voices": None}) if field and field.default is None else self

    def weights_folder(self, site: Site) -> Path | None:
        return None

    def loaded_commit(self) -> str | None:
        """Of weights on the hub, once they have been loaded."""
        return None

    # Its requests.

    def model_request(self, question: Question) -> Request | None:
        """None if it cannot take this one."""
        return question.as_written

    def judge_request(self, match: Match) -> Request:
        keys = ", ".join(f'"{name}"' for name in match.axes)
        answer_format = (
            '\n\nAnswer with one JSON object. Give "reason", a sentence or two, and then for each '
            f'of {keys} the better reply: "1", "2" or "tie".'
        )
        parts = fill(match.template + "{format}", {**match.values, "format": answer_format})
        return Request("judge", parts, options={**match.options, "axes": match.axes})

    def score_request(self, assessment: Assessment) -> Request:
        """Its task is `judge` too. The option `choices` tells it from a match."""
        keys = ", ".join(f'"{name}"' for name in assessment.axes)
        answer_format = (
            '\n\nAnswer with one JSON object. Give "reason", a sentence or two, and then for each '
            f"of {keys} a whole number from 1 to 5."
        )
        parts = fill(
            assessment.template + "{format}", {**assessment.values, "format": answer_format}
        )
        options = {**assessment.options, "axes": assessment.axes, "choices": SCORES}
        return Request("judge", parts, options=options)

    def voice_request(self, line: Line) -> Request:
        voice = line.voice_among(getattr(self, "voices", None))
        return Request("speak", (line.text,), True, {"instruction": line.instruction} | voice)

    # Its calls.

    def connect(self, site: Site) -> Provider:
        raise NotImplementedError

    def open(
        self, site: Site, still_needed: Callable[[], bool]
    ) -> AbstractContextManager[Provider]:
        return closing(self.connect(site))

    def is_free(self, site: Site) -> bool:
        """Whether it could start now, and would not have to wait for a device."""
        return True

    def most_lanes(self, site: Site) -> int:
        """How many providers may be at work side by side."""
        return 1

    @property
    def most_per_batch(self) -> int:
        return 1

    def fetch(self, site: Site, usual_voices: Sequence[str]) -> Iterator[str]:
        """For `emo fetch`: downloads what it would at its first call, and names each."""
        return iter(())

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        """For `emo doctor`. It may raise `Stopped`, and never calls the model."""
        return iter(())

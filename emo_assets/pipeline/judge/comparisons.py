"""What is put before a judge: the pairs of replies, and the controls beside them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count, product

from emo_assets.audio import Clip, load_clip
from emo_assets.calls.answers import needs_speech
from emo_assets.calls.speech import read_aloud
from emo_assets.calls.state import UNSUPPORTED, WAITING, Blocked, State, impossible
from emo_assets.pipeline.answer.outputs import Output, Outputs
from emo_assets.pipeline.judge import controls
from emo_assets.pipeline.judge.control_draw import ControlDraw, control_pairs
from emo_assets.pipeline.stage import Materials
from emo_assets.records import COMMON_VOICE, HUMAN, Dialogue, Media, digest
from emo_assets.study.entries import Judge

_NO_REPLY, _NO_SPEECH = impossible("no_reply"), State("no_audio", "no_reply")


@dataclass(frozen=True)
class Side:
    """One reply as it stands before a judge."""

    model: str
    text: str | None = None
    audio: Media | None = None

    @property
    def length(self) -> float | None:
        """In seconds if it is spoken, and else in characters."""
        return self.audio.seconds if self.audio else len(self.text) if self.text else None


Sides = tuple[Side, Side]
# Two models, and the repeat in which they meet.
Fixture = tuple[tuple[str, str], int]


@dataclass(frozen=True)
class Comparison:
    """Two replies to be judged. In a control, the first is the sound one."""

    models: tuple[str, str]
    # Raises `Blocked` while the replies are not to be had.
    sides: Callable[[], Sides]
    control: str | None = None
    suffix: str = ""
    repeat: int = 1
    # The model that meets itself. `models` then names two variants.
    subject: str | None = None
    # How the judge is told that the words were said. `models` then names two tones.
    tone: str | None = None


def sides_of(outputs: Sequence[Output], modality: str) -> Sides:
    first, second = as_judged(outputs, modality)
    return first, second


def as_judged(outputs: Sequence[Output], modality: str) -> list[Side]:
    """The replies as a judge gets them. A judge of speech is never given text instead."""
    if bar := first_bar([bar_to_judging(output, modality) for output in outputs]):
        raise Blocked(bar)
    return [Side(o.model, o.text, o.audio if modality == "audio" else None) for o in outputs]


def bar_to_judging(output: Output, modality: str) -> State | None:
    state, hears = output.state, modality == "audio"
    is_unrecorded = hears and output.model == HUMAN and state.settled and not output.audio
    if is_unrecorded or state.status == "unsupported":
        return UNSUPPORTED
    if state.status == "failed" and state.settled:
        return _NO_REPLY
    if state.status == "no_audio" and hears:
        return _NO_SPEECH if state.settled else WAITING
    if state.status not in ("ok", "no_audio"):
        return WAITING
    # Imported speech may come without its text.
    return None if hears or output.text else UNSUPPORTED


def first_bar(bars: Sequence[State | None]) -> State | None:
    """Of several replies' bars, the one that their comparison is left with."""
    for bar in (UNSUPPORTED, _NO_REPLY, _NO_SPEECH, WAITING):
        for own in bars:
            if own is bar:
                return bar
    return None


def _beside_a_stranger(dialogue: Dialogue, foreign_reply: str) -> Sides:
    return Side(HUMAN, dialogue.reply), Side("stranger", foreign_reply)


class Comparisons:
    def __init__(self, materials: Materials) -> None:
        self._study = materials.study
        self._answers = materials.answers
        self._store = materials.store
        self._content, self._playable = cache(self._content_of), cache(self._playable_under)
        judges = self._study.judges
        self._judged_variants = cache(lambda name: self._study.judged_variants(judges[name]))
        self._control_pairs = cache(lambda name: control_pairs(self._study, judges[name]))
        self._fingerprint = cache(lambda name: judges[name].fingerprint)
        self._fixtures = cache(self._fixtures_of)
        self._draw = ControlDraw(materials)
        self._outputs = materials.stage(Outputs)
        self._shown, self._constant = materials.shown, materials.constant
        answered = [each for each in materials.dialogues.values() if each.reply]
        self._strangers = controls.Strangers(answered, self._study.seed)

    def replies(
        self, pair: Sequence[str], dialogue: Dialogue, variant: str, modality: str, repeat: int = 1
    ) -> Sides:
        outputs = [
            self._outputs.output(name, "respond", dialogue, variant, repeat) for name in pair
        ]
        return sides_of(outputs, modality)

    def before(
        self, name: str, dialogue: Dialogue, variant: str, write: bool
    ) -> Iterator[Comparison]:
        judge = self._study.judges[name]
        for pair, repeat in self.fixtures(name, dialogue, variant):
            yield (match := self.match(judge, pair, dialogue, variant, repeat))
            if judge.common_voice:
                revoiced = partial(self._in_common_voice, match.sides, variant)
                yield replace(match, sides=revoiced, suffix=COMMON_VOICE)
        yield from self.controls_before(name, dialogue, variant, write)

    def fixtures(self, name: str, dialogue: Dialogue, variant: str) -> Sequence[Fixture]:
        return self._fixtures(name) if self._is_judged(name, dialogue, variant) else []

    def controls_before(
        self, name: str, dialogue: Dialogue, variant: str, write: bool
    ) -> Iterator[Comparison]:
        is_checked = self._study.judges[name].controls and self._control_pairs(name)
        if not is_checked or not self._is_judged(name, dialogue, variant):
            return
        if kinds := self._draw.kinds(name, (dialogue.id, variant), write):
            yield from self._controls(name, kinds, dialogue, variant, write)

    def _is_judged(self, name: str, dialogue: Dialogue, variant: str) -> bool:
        return variant in self._judged_variants(name) and dialogue.takes("respond")

    def _fixtures_of(self, name: str) -> list[Fixture]:
        pairs = self._study.pairs(self._study.judges[name])
        return [(pair, repeat) for pair in pairs for repeat in self.repeats(pair)]

    def repeats(self, pair: tuple[str, str]) -> range:
        return range(1, max(map(self._study.repeats, pair)) + 1)

    def match(
        self, judge: Judge, pair: tuple[str, str], dialogue: Dialogue, variant: str, repeat: int
    ) -> Comparison:
        replies = partial(self.replies, pair, dialogue, variant, judge.modality, repeat)
        return Comparison(pair, replies, repeat=repeat)

    def any_ready(self, judge: Judge, dialogue: Dialogue) -> tuple[str, Comparison]:
        """A pair whose replies are there, with its variant; or else one that needs no model."""
        for variant, pair in product(self._study.judged_variants(judge), self._study.pairs(judge)):
            replies = partial(self.replies, pair, dialogue, variant, judge.modality)
            with suppress(Blocked):
                replies()
                return variant, Comparison(pair, replies)
        variant = self._study.variants[0]
        foreign_reply = self._foreign_reply(dialogue, variant) or dialogue.reply
        return variant, replace(
            self._mismatch(judge, dialogue, variant, foreign_reply), control=None
        )

    def of_the_pool(self, judge: Judge, kind: str, dialogue: Dialogue, variant: str) -> Sides:
        """A control that needs no model: the dataset's reply, and a worse one. Raises `Blocked`."""
        if kind == "echo":
            found = next(self._echo(judge, dialogue, variant), None)
        else:
            foreign_reply = self._foreign_reply(dialogue, variant)
            found = (
                self._mismatch(judge, dialogue, variant, foreign_reply) if foreign_reply else None
            )
        if found is None:
            raise Blocked(UNSUPPORTED)
        if kind in ("mismatch", "echo"):
            return found.sides()
        own = Side(HUMAN, self._shown(dialogue, variant).reply)
        voiced = partial(self.voiced_for, judge.modality, (own, own), variant)
        return self._against_itself(kind, voiced, variant)

    def degraded(self, side: Side, variant: str) -> Side:
        return self._against_itself("degraded", lambda: (side, side), variant)[1]

    def _foreign_reply(self, dialogue: Dialogue, variant: str) -> str | None:
        stranger = self._strangers.of(dialogue, variant)
        return self._shown(stranger, variant).reply if stranger else None

    def _mismatch(
        self, judge: Judge, dialogue: Dialogue, variant: str, foreign_reply: str
    ) -> Comparison:
        sides = _beside_a_stranger(self._shown(dialogue, variant), foreign_reply)
        given = partial(self.voiced_for, judge.modality, sides, variant)
        return Comparison((HUMAN, "stranger"), given, "mismatch")

    def _echo(self, judge: Judge, dialogue: Dialogue, variant: str) -> Iterator[Comparison]:
        shown = self._shown(dialogue, variant)
        last_words = shown.turns_for("respond")[-1].text
        if shown.reply not in ("", last_words):
            sides = Side(HUMAN, shown.reply), Side("echo", last_words)
            given = partial(self.voiced_for, judge.modality, sides, variant)
            yield Comparison((HUMAN, "echo"), given, "echo")

    def _controls(
        self, name: str, kinds: list[str], dialogue: Dialogue, variant: str, write: bool
    ) -> Iterator[Comparison]:
        judge, seed = self._study.judges[name], self._study.seed
        replies = partial(self.replies, dialogue=dialogue, variant=variant, modality=judge.modality)
        playable = []
        if set(kinds) - {"mismatch", "echo"}:
            place = name, dialogue.id, variant
            playable = self._constant(("playable", *place), partial(self._playable_in, *place))
        # With no match to ask again, a mismatch is.
        repeats_mismatch = "repeat" in kinds and not self._fixtures(name)
        if repeats_mismatch:
            kinds = list({*kinds, "mismatch"} - {"repeat"})
        for kind in sorted(kinds, key=controls.KINDS.index):
            about = (self._fingerprint(name), judge.modality, seed, kind, dialogue.id, variant)
            if kind == "mismatch":
                if foreign_reply := self._foreign_reply(dialogue, variant):
                    key = digest("stranger", *about, self._shown(dialogue, variant).reply)
                    drawn = str(self._store.notes.get(key, foreign_reply))
                    if write:
                        self._store.derive(key, partial(str, drawn))
                    yield (mismatch := self._mismatch(judge, dialogue, variant, drawn))
                    if repeats_mismatch:
                        yield replace(mismatch, control="repeat")
            elif kind == "echo":
                yield from self._echo(judge, dialogue, variant)
            elif playable and kind == "repeat":
                pair = self._drawn(about, (o for p in playable for o in (p, p[::-1])), write)
                yield Comparison(pair, partial(replies, pair), kind)
            elif playable:
                order = partial(digest, seed, dialogue.id, variant)
                models = ((m, m) for pair in playable for m in sorted(pair, key=order))
                pair = self._drawn(about, models, write)
                altered = partial(self._against_itself, kind, partial(replies, pair), variant)
                yield Comparison(pair, altered, kind)

    def _playable_in(self, name: str, sample_id: str, variant: str) -> list[tuple[str, str]]:
        """In the order of this place's draw."""
        pairs, seed = self._playable(name, variant), self._study.seed
        return sorted(pairs, key=lambda pair: digest(seed, sample_id, variant, sorted(pair)))

    def _playable_under(self, name: str, variant: str) -> list[tuple[str, str]]:
        pairs = self._control_pairs(name)
        return [pair for pair in pairs if all(self._study.takes(m, variant) for m in pair)]

    def _drawn(
        self, about: Sequence[object], candidates: Iterator[tuple[str, str]], write: bool
    ) -> tuple[str, str]:
        """The first, unless a run has drawn another: names decide the order, and names change."""
        seen = [next(candidates)]
        for draw in count():
            key = digest("drawn", *about, draw)
            if key not in self._store.notes:
                break
            seen += candidates
            for pair in seen:
                if self._content(pair) == self._store.notes[key]:
                    return pair
        if write:
            self._store.derive(key, partial(self._content, seen[0]))
        return seen[0]

    def _content_of(self, pair: tuple[str, str]) -> str:
        return digest(*map(self._fingerprint_of, pair))

    def _fingerprint_of(self, name: str) -> str:
        model = self._study.models.get(name)
        return model.fingerprint if model and model.engine.MAKES_CALLS else name

    def _in_common_voice(self, replies: Callable[[], Sides], variant: str) -> Sides:
        sides = replies()
        if not all(side.text for side in sides):
            raise Blocked(UNSUPPORTED)
        return self.voiced_for("audio", sides, variant)

    def voiced_for(self, modality: str, sides: Sides, variant: str) -> Sides:
        if modality == "text":
            return sides
        study = self._study.in_language_of(variant)
        calls = [read_aloud(study, "tts", study.tts, s.text or "") for s in sides]
        spoken = self._answers.require_all(calls, needs_speech)
        first, second = (self._answers.derived.as_wav(answer.audio) for answer in spoken)
        return replace(sides[0], audio=first), replace(sides[1], audio=second)

    def _against_itself(self, kind: str, replies: Callable[[], Sides], variant: str) -> Sides:
        side, _ = replies()
        if kind == "self":
            return side, side
        if side.audio is None:
            filler = self._study.in_language_of(variant).wording.filler
            return side, replace(side, text=controls.pad_text(side.text or "", filler))
        alter = controls.pad_speech if kind == "padded" else controls.degrade
        return side, replace(side, audio=self._altered(side.audio, kind, alter))

    def _altered(self, speech: Media, kind: str, alter: Callable[[Clip], Clip]) -> Media:
        recipe = (kind, speech.sha256)
        return self._answers.derived.clip(recipe, lambda: alter(load_clip(speech.path)))

"""Puts a stimulus through one step of a variant."""

from functools import cache, partial

from emo_assets import audio
from emo_assets.calls.speech import transcribe
from emo_assets.calls.state import Blocked, impossible
from emo_assets.pipeline.render import picture
from emo_assets.pipeline.stage import Materials, Row, content_of
from emo_assets.records import MAX_REPLY_CHARACTERS, Media, Part, digest
from emo_assets.store.files import sha256_of
from emo_assets.study.steps import Alteration, Step, Transcribe


class LacksGlyphs(Blocked):
    def __init__(self, characters: str) -> None:
        super().__init__(impossible("missing_glyphs", f"the font lacks {named(characters)}"))
        self.characters = characters


def named(characters: str) -> str:
    return ", ".join(f"{each} (U+{ord(each):04X})" for each in sorted(set(characters)))


class Stepping:
    def __init__(self, materials: Materials) -> None:
        self._study, self._answers = materials.study, materials.answers
        self._store = materials.store
        self._recipe = cache(self._recipe_of)
        self._font = self._study.path(self._study.font) if self._study.font else None
        self._font_version = [sha256_of(self._font) or ""] if self._font else []

    def after(self, variant: str, number: int, content: Part, write: bool) -> Part:
        """`number` is the step's place in its variant. Raises `Blocked` if there is no result."""
        step: Step = self._study.variant(variant).steps[number]
        if isinstance(step, Alteration):
            return self._altered(step, self._recipe(variant, number), content, write)
        if isinstance(step, Transcribe) and isinstance(content, Media):
            entry, language = (
                f"derived_variants.{self._study.variant(variant).family}.ears",
                self._study.in_language_of(variant).wording,
            )
            [heard] = transcribe(self._answers, entry, step.ears, [content], language)
            if not heard:
                raise Blocked(impossible("step_failed", "its transcript is empty."))
            return heard
        return self._drawn(str(content), write)

    def _recipe_of(self, variant: str, number: int) -> str:
        """It names no variant, so renaming one costs nothing."""
        step = self._study.variant(variant).steps[number]
        assert isinstance(step, Alteration)
        return digest(step.model_dump(), step.version(self._study.file.parent), self._study.seed)

    def _altered(self, step: Alteration, recipe: str, content: Part, write: bool) -> Part:
        key = digest("step", recipe, content_of(content))

        def make() -> Row:
            given = audio.load_clip(content.path) if isinstance(content, Media) else content
            try:
                result = step.alter(given, int(key[:8], 16), self._study.file.parent)
                _refuse_unusable(result)
            except Exception as error:
                return {
                    "error": f"its step {step.kind} failed with {type(error).__name__}: {error}"
                }
            if isinstance(result, str):
                return {"text": result}
            return self._store.put_media("audio", result.wav(), result.seconds)

        def holds(stored: Row) -> bool:
            return isinstance(stored, dict) and ("text" in stored or self._store.has_whole(stored))

        stored = self._answers.derived.get(key, ".wav", make, write, holds)
        if "error" in stored:
            raise Blocked(impossible("step_failed", stored["error"]))
        if isinstance(content, Media):
            return self._store.media(stored)
        # A forecast has no text for a step that is still to be made.
        return stored.get("text") or f"(the result of step {key})"

    def _drawn(self, text: str, write: bool) -> Media:
        key = digest("picture", picture.LAYOUT, text, *self._font_version)
        face = partial(picture.typeface, self._font, *self._font_version)
        known = self._store.notes.get(key)
        # The font is slow to read, and a stored picture says what it lacks.
        if isinstance(known, dict):
            lacking = known.get("missing_glyphs")
        elif not (lacking := face().missing_glyphs(text)) and face().cannot_shape(text):
            why = "its script needs shaping, which Pillow does only with FriBiDi. Install that."
            raise Blocked(impossible("step_failed", why))
        if lacking:
            raise LacksGlyphs(lacking)
        stored = self._answers.derived.get(
            key, ".png", lambda: self._store.put_media("image", picture.draw(text, face())), write
        )
        return self._store.media(stored)

    def pages(self, drawn: Media) -> tuple[Media, ...]:
        """Nothing, if it is sent as it is. A forecast's picture has no file."""
        if not self._study.picture_pages or picture.height_of(drawn.path) <= picture.TALLEST:
            return ()
        stored = self._store.derive(
            digest("pages", picture.PAGE_HEIGHT, drawn.sha256),
            lambda: [self._store.put_media("image", page) for page in picture.pages_of(drawn.path)],
            holds=lambda pages: isinstance(pages, list) and all(map(self._store.has_whole, pages)),
        )
        if len(stored) > picture.MOST_PAGES:
            why = f"it needs {len(stored)} pages, and the limit is {picture.MOST_PAGES}. Cut it."
            raise Blocked(impossible("too_many_pages", why))
        return tuple(map(self._store.media, stored))


def _refuse_unusable(result: audio.Clip | str) -> None:
    if isinstance(result, str):
        if not 0 < len(result.strip()) <= MAX_REPLY_CHARACTERS:
            raise ValueError(f"its text is empty, or over {MAX_REPLY_CHARACTERS} characters")
    elif not 0 < result.seconds <= audio.MAX_SECONDS:
        raise ValueError(f"its speech is empty, or over {audio.MAX_SECONDS} s")

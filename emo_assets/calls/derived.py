"""Pictures, clips and texts that cost no call.

Each is made once and kept, so that a new font or resampler cannot change what a paid call saw.
"""

from collections.abc import Callable, Sequence
from functools import partial

from emo_assets.audio import TARGET_LUFS, Clip, load_clip, matched
from emo_assets.calls.state import WAITING, Blocked
from emo_assets.calls.trace import Tracer
from emo_assets.records import Media, digest
from emo_assets.store.journal import Record
from emo_assets.store.store import Store


class Derived:
    def __init__(self, store: Store, tracer: Tracer) -> None:
        self.store = store
        self._tracer = tracer

    def get(
        self,
        key: str,
        suffix: str,
        make: Callable[[], Record],
        now: bool = True,
        holds: Callable[[Record], bool] | None = None,
    ) -> Record:
        """Without `now`, one that is not made waits.

        `holds` says whether its file is still there, if that is not simply a blob of the store.
        """
        self.wait_unless_made(key, now)
        return self.store.derive(key, make, holds=holds or self.store.has_whole)

    def wait_unless_made(self, key: str, makes_it: bool) -> None:
        """A derived value is made by one step, and every other waits for it."""
        if not makes_it and key not in self.store.notes:
            self._tracer.missed((key, 0))
            raise Blocked(WAITING)

    def clip(self, recipe: Sequence[object], make: Callable[[], Clip]) -> Media:
        def stored() -> Record:
            clip = make()
            return self.store.put_media("audio", clip.wav(), clip.seconds)

        return self.store.media(self.get(digest(*recipe), ".wav", stored))

    def as_wav(self, speech: Media | None) -> Media | None:
        """A voice's speech in the form in which a judge or a table gets it."""
        if not speech or speech.path.suffix == ".wav":
            return speech
        return self.clip(("wav", speech.sha256), partial(load_clip, speech.path))

    def at_matched_loudness(self, speech: Media) -> Media:
        recipe = ("matched", TARGET_LUFS, speech.sha256)
        return self.clip(recipe, lambda: matched(load_clip(speech.path)))

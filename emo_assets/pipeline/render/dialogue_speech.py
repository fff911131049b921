"""A dialogue as one clip, from a voice or from recordings, and whether it is fit to send."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from emo_assets import audio
from emo_assets.calls.answers import needs_whole_speech
from emo_assets.calls.call import Answer, Call, Fault
from emo_assets.calls.speech import audible_turns, read_dialogue, transcribe
from emo_assets.calls.state import OK, Blocked, State, impossible
from emo_assets.pipeline.measure import speech_faults
from emo_assets.pipeline.measure.functions import SIGNAL
from emo_assets.pipeline.render.folder import ArtifactFolder, File
from emo_assets.pipeline.stage import Materials, Row
from emo_assets.records import Dialogue, Media, digest
from emo_assets.study.language import Language
from emo_assets.study.wording import NEUTRAL_TONE, Tone

EARS = "intelligibility"
# One turn's pace varies more than a dialogue's.
_LEEWAY_OF_A_TURN = 2
FAULTS = {
    "stops_early": "the speech stops before the end of its text",
    "runs_on": "the speech runs on far beyond its text",
    "mostly_silent": "the speech is mostly silence",
    "clipped": "the speech is clipped",
    "says_instruction": "the manipulation failed, as the voice reads its instruction aloud",
}


@dataclass(frozen=True)
class Spoken:
    clip: Media
    # The silence that was put between its turns.
    pause_seconds: float = 0


class DialogueSpeech:
    def __init__(self, materials: Materials, folder: ArtifactFolder) -> None:
        self._study, self._answers, self._store = (
            materials.study,
            materials.answers,
            materials.store,
        )
        self._recordings = materials.recordings
        self._folder = folder
        self._constant = materials.constant

    def pace(self, variant: str) -> float:
        """How many times as fast as people its voice may be."""
        _, voice = self._study.voice_of(variant)
        return voice.pace

    def _tones(self, dialogue: Dialogue, task: str, variant: str) -> dict[str, Tone]:
        """By speaker. Under a crossed tone the listener stays neutral."""
        own = self._study.variant(variant)
        common = self._study.tone(dialogue.category) if own.emotional else None
        tones = {turn.speaker: common or NEUTRAL_TONE for turn in dialogue.turns_for(task)}
        if crossed := own.tone and self._study.tone(own.tone):
            tones[dialogue.speaker_for(task)] = crossed
        return tones

    def calls(self, dialogue: Dialogue, task: str, variant: str) -> list[tuple[Call, Fault]]:
        """They are looked up again and again while the voice is at work."""
        key = "speech", dialogue.id, task, variant
        return self._constant(key, partial(self._calls, dialogue, task, variant))

    def _calls(self, dialogue: Dialogue, task: str, variant: str) -> list[tuple[Call, Fault]]:
        turns, (entry, voice) = dialogue.turns_for(task), self._study.voice_of(variant)
        study = self._study.in_language_of(variant)
        calls = read_dialogue(study, entry, voice, turns, self._tones(dialogue, task, variant))
        texts = [turn.text for turn in audible_turns(turns)]
        if len(calls) < len(texts):
            texts = [" ".join(texts)]
        faults = [
            partial(_fault_of_turn, text, study.wording, self.pace(variant)) for text in texts
        ]
        return list(zip(calls, faults, strict=True))

    def voiced(
        self, dialogue: Dialogue, task: str, variant: str, file: File | None, write: bool
    ) -> Spoken:
        if not (calls := self.calls(dialogue, task, variant)):
            raise Blocked(impossible("nothing_to_say", "no turn holds a word"))

        def with_files() -> list[Media]:
            whole = [(call, partial(_with_its_file, fault)) for call, fault in calls]
            return [a.audio for a in self._answers.require_each(list(whole)) if a.audio]

        turns = [answer.audio for answer in self._answers.require_each(calls) if answer.audio]
        return self._joined(turns, with_files, file, write)

    def recorded(self, dialogue: Dialogue, task: str, file: File | None, write: bool) -> Spoken:
        # A recording of the whole would give away the turn that `respond` asks for.
        if dialogue.audio and dialogue.turns_for(task) == dialogue.turns:
            return Spoken(self._recordings.media(dialogue.audio, write))
        recordings = [turn.audio for turn in dialogue.turns_for(task)]
        if None in recordings:
            gap = f"turn {recordings.index(None) + 1} has no recording of its own"
            raise Blocked(impossible("no_recording", gap))
        turns = [self._recordings.media(each, write) for each in recordings if each]
        return self._joined(turns, lambda: turns, file, write) if turns[1:] else Spoken(turns[0])

    def fitness(self, dialogue: Dialogue, task: str, variant: str, spoken: Spoken) -> State:
        """Of a voice's speech. Recordings and adopted files are the user's to vouch for."""
        clip, language = spoken.clip, self._study.in_language_of(variant).wording
        text = " ".join(turn.text for turn in dialogue.turns_for(task))
        found = {}
        # A forecast's speech has no length, and no file.
        if clip.seconds is not None:
            signal = SIGNAL.of(self._store, clip.sha256, partial(audio.load_clip, clip.path))
            faults = speech_faults.signal_faults(signal, spoken.pause_seconds)
            found["stops_early"] = speech_faults.is_too_short(
                text, clip.seconds, language, self.pace(variant)
            )
            speaking = clip.seconds - spoken.pause_seconds
            found["runs_on"] = speech_faults.runs_on(text, None, speaking, language)
            found |= {"mostly_silent": faults["is_mostly_silent"], "clipped": faults["is_clipped"]}
        if self._study.intelligibility and not any(found.values()):
            try:
                [heard] = transcribe(
                    self._answers, EARS, self._study.intelligibility, [clip], language
                )
            except Blocked as blocked:
                # What Whisper fails on is not known to be faulty.
                return OK if blocked.state.settled else blocked.state
            found["says_instruction"] = any(
                speech_faults.says_its_instruction(text, heard, tone.instruction)
                for tone in self._tones(dialogue, task, variant).values()
            )
            found["stops_early"] = speech_faults.is_only_beginning(text, heard, language)
        cause = next((cause for cause, is_found in found.items() if is_found), None)
        return impossible(cause, FAULTS[cause]) if cause else OK

    def _joined(
        self,
        turns: list[Media],
        with_files: Callable[[], list[Media]],
        file: File | None,
        write: bool,
    ) -> Spoken:
        """`with_files` gives the same turns, once their files are needed.

        The file is the clip's only copy: the turns in the store give the same bytes again.
        A clip that further steps will change has no file, and goes into the store.
        """
        pause = self._study.pause_seconds
        if sum((turn.seconds or 0) + pause for turn in turns) > audio.MAX_SECONDS:
            raise Blocked(impossible("too_long", f"over {audio.MAX_SECONDS} s of speech"))

        def join() -> Row:
            clip = audio.join([self._at_speech_rate(turn) for turn in with_files()], pause)
            if file:
                sha256 = self._folder.write(file, clip.wav())
            else:
                sha256 = self._store.put_blob(clip.wav(), ".wav").removesuffix(".wav")
            # While it is at hand, so that no step need read it for this.
            SIGNAL.of(self._store, sha256, lambda: clip)
            return {"blob": f"{sha256}.wav", "seconds": clip.seconds}

        def is_there(stored: object) -> bool:
            in_place = f"{file.sha256}.wav" if file else ""
            is_in_place = isinstance(stored, dict) and stored.get("blob") == in_place
            return is_in_place or self._store.has_whole(stored)

        key = digest("dialogue", [turn.sha256 for turn in turns], pause)
        stored = self._answers.derived.get(key, ".wav", join, write, is_there)
        clip = self._store.media(stored)
        if file and key in self._store.notes and not self._store.has_whole(stored):
            clip = replace(clip, path=file.path)
        return Spoken(clip, pause * len(turns[1:]))

    def _at_speech_rate(self, turn: Media) -> audio.Clip:
        """What had to be resampled is kept, since another resampler would give other bytes."""
        clip = self._answers.readings.clip_in(turn.path)
        if clip.rate == audio.SPEECH_RATE:
            return clip

        def resample() -> Row:
            return {"blob": self._store.put_blob(clip.at(audio.SPEECH_RATE).flac(), ".flac")}

        stored = self._answers.derived.get(digest("resampled", turn.sha256), ".flac", resample)
        return self._answers.readings.clip_in(self._store.media(stored).path)


def _with_its_file(fault: Fault, answer: Answer) -> str | None:
    return needs_whole_speech(answer) or fault(answer)


def _fault_of_turn(text: str, language: Language, pace: float, answer: Answer) -> str | None:
    # A turn whose file is lost still names the dialogue's clip, and so the answers to that.
    if answer.audio_problem == "damaged" and answer.audio:
        return None
    seconds, pace = answer.audio and answer.audio.seconds, _LEEWAY_OF_A_TURN * pace
    is_cut = seconds and speech_faults.is_too_short(text, seconds, language, pace)
    return needs_whole_speech(answer) or ("stops_early" if is_cut else None)

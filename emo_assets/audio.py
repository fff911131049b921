"""Reading, joining and levelling speech."""

import io
import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from emo_assets.compressed_audio import MAX_SECONDS, BadAudio, decoded_parts, too_long

SPEECH_RATE = 16_000
SILENCE_PEAK = 0.001
# Streaming servers do not know the length yet, and write 0 or a huge number instead.
_PLACEHOLDER_SIZE = 0x7FFF0000
# What an encoder may add to the ends, and one decoder takes off and another does not.
_PADDING_SECONDS = 0.15
_HEADERS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3", b"FORM", b"caff", b".snd", b"\x1aE\xdf\xa3")
# The level of listening tests on speech, which leaves room for its peaks.
TARGET_LUFS = -26
_BLOCK_SECONDS = 0.4


@dataclass(frozen=True)
class Clip:
    """Mono 16-bit speech."""

    samples: NDArray[np.int16]
    rate: int

    @classmethod
    def from_floats(cls, samples: NDArray[np.floating], rate: int) -> "Clip":
        return cls(np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16), rate)

    @classmethod
    def from_pcm(cls, pcm: bytes, rate: int) -> "Clip":
        return cls(np.frombuffer(pcm, "<i2", len(pcm) // 2), rate)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def floats(self) -> NDArray[np.float32]:
        return self.samples.astype(np.float32) / np.float32(32768)

    def with_floats(self, samples: NDArray[np.floating]) -> "Clip":
        """At its rate. What would be clipped is made softer as a whole."""
        return Clip.from_floats(samples / np.abs(samples).max(initial=1), self.rate)

    def at(self, rate: int) -> "Clip":
        if rate == self.rate:
            return self
        return Clip.from_floats(soxr.resample(self.floats, self.rate, rate), rate)

    def wav(self) -> bytes:
        buffer = io.BytesIO()
        soundfile.write(buffer, self.samples, self.rate, format="WAV", subtype="PCM_16")
        return buffer.getvalue()

    def flac(self) -> bytes:
        """About half the size of its WAV, and lossless."""
        soundfile.write(buffer := io.BytesIO(), self.samples, self.rate, format="FLAC")
        return buffer.getvalue()


def read_clip(data: bytes, is_open_ended: bool = False) -> Clip:
    """Decode a sound file whole, refusing one that is cut short or too long.

    An open-ended WAV is a stream: its header was written before the rest.
    """
    if data[:4] == b"RIFF":
        clips = [_by_libsndfile(wav) for wav in _wavs_in(data, is_open_ended)]
        return _within_limit(join(clips, 0, clips[0].rate))
    whole = None
    try:
        clips = [Clip.from_floats(_mono(frames), rate) for frames, rate in decoded_parts(data)]
        whole = _within_limit(join(clips, 0, clips[0].rate))
    except BadAudio as error:
        if error.cause != "unreadable_audio":
            raise
    try:
        first = _by_libsndfile(data)
    except BadAudio:
        if whole is None:
            raise
        return whole
    # Stored calls have heard libsndfile's samples, and two decoders round otherwise.
    return first if whole is None or whole.seconds - first.seconds < _PADDING_SECONDS else whole


def _by_libsndfile(data: bytes) -> Clip:
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            if file.frames > MAX_SECONDS * file.samplerate:
                raise too_long()
            if file.subtype == "PCM_16" and file.channels == 1:
                return Clip(file.read(dtype="int16"), file.samplerate)
            frames = file.read(dtype="float32", always_2d=True)
            return Clip.from_floats(_mono(frames), file.samplerate)
    except soundfile.LibsndfileError as error:
        raise BadAudio("unreadable_audio", f"not a sound file ({error.error_string})") from None


def _within_limit(clip: Clip) -> Clip:
    if clip.seconds > MAX_SECONDS:
        raise too_long()
    return clip


def _mono(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of the channels. One that is wired the wrong way round would cancel the others."""
    products = frames.T @ frames
    if products.sum() >= np.trace(products) / 2:
        return frames.mean(axis=1)
    signs = np.where(products[np.argmax(np.diag(products))] < 0, -1, 1).astype(np.float32)
    return (frames * signs).mean(axis=1)


def is_bare_pcm(data: bytes) -> bool:
    """Whether it is 16-bit samples with no header.

    Taken for samples, a compressed file is noise at full scale, and text is far off centre.
    """
    if not data or len(data) % 2 or data.startswith(_HEADERS):
        return False
    samples = Clip.from_pcm(data, SPEECH_RATE).floats
    return bool(abs(samples.mean()) < 0.05 and samples.std() < 0.4)


def read_speech(data: bytes) -> Clip:
    """Decode a sound file that must hold something to hear."""
    return audible(read_clip(data))


def audible(clip: Clip) -> Clip:
    floor = SILENCE_PEAK * 32768
    if not len(clip.samples) or (clip.samples.max() < floor and clip.samples.min() > -floor):
        raise BadAudio("silent_audio", "the audio is silent")
    return clip


def load_clip(path: Path) -> Clip:
    """Of the store's own files."""
    return _by_libsndfile(path.read_bytes())


def join(clips: Sequence[Clip], pause_seconds: float, rate: int = SPEECH_RATE) -> Clip:
    pause = np.zeros(round(pause_seconds * rate), np.int16)
    pieces = [piece for clip in clips for piece in (pause, clip.at(rate).samples)]
    return Clip(np.concatenate(pieces[1:]), rate)


def _wavs_in(data: bytes, is_open_ended: bool) -> Iterator[bytes]:
    """Files may have been joined end to end."""
    end = 8 + int.from_bytes(data[4:8], "little")
    while data[end : end + 4] == b"RIFF" and data[end + 8 : end + 12] == b"WAVE":
        yield _with_true_size(data[:end], False)
        data = data[end:]
        end = 8 + int.from_bytes(data[4:8], "little")
    yield _with_true_size(data, is_open_ended)


def _with_true_size(data: bytes, is_open_ended: bool) -> bytes:
    """soundfile reads a cut WAV without complaint, so compare the declared size here."""
    offset = 12
    while data[:4] == b"RIFF" and offset + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, offset)
        offset += 8
        if name == b"data":
            present = len(data) - offset
            if size == 0 or size >= _PLACEHOLDER_SIZE or (is_open_ended and size < present):
                return data[: offset - 4] + struct.pack("<I", present) + data[offset:]
            if size > present:
                raise BadAudio("truncated_audio", f"the WAV ends after {present} of {size} bytes")
            break
        offset += size + size % 2
    return data


def loudness(clip: Clip) -> float | None:
    """In LUFS. None for silence."""
    import pyloudnorm

    samples = clip.floats.astype(np.float64)
    if not (peak := np.abs(samples).max(initial=0)):
        return None
    # The meter needs one whole block, and takes a very soft clip for silence.
    n_least = math.ceil(_BLOCK_SECONDS * clip.rate) + 1
    at_full_scale = np.resize(samples, max(len(samples), n_least)) / peak
    measured = pyloudnorm.Meter(clip.rate).integrated_loudness(at_full_scale)
    return float(measured + 20 * np.log10(peak)) if np.isfinite(measured) else None


def matched(clip: Clip) -> Clip:
    """At one sample rate and loudness. It stays softer where its peaks would be clipped."""
    clip = clip.at(SPEECH_RATE)
    if (level := loudness(clip)) is None:
        return clip
    gain = min(10 ** ((TARGET_LUFS - level) / 20), 0.99 / np.abs(clip.floats).max())
    return Clip.from_floats(clip.floats * gain, SPEECH_RATE)

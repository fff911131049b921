"""Decodes every kind of sound file but WAV to its end, through FFmpeg."""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SECONDS = 1_200
# FFmpeg also takes playlists, and would open the files and addresses that they name.
_OPTIONS = {
    "format_whitelist": "mp3,flac,ogg,mov,matroska,aac,aiff,caf,amr,asf",
    "protocol_whitelist": "none",
}
# Where the next of several joined files begins, in the formats whose decoder stops there.
_STARTS = {
    b"fLaC": re.compile(rb"(?=fLaC[\x00\x80]\x00\x00\x22)"),
    b"OggS": re.compile(rb"(?=OggS\x00\x02.{20}\x01.(?:\x01vorbis|OpusHead|\x7fFLAC))", re.DOTALL),
}
# The tags of the next file, where several were joined.
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_MAY_LACK_SECONDS = 0.5

Part = tuple[NDArray[np.float32], int]


class BadAudio(Exception):
    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


def too_long() -> BadAudio:
    return BadAudio("too_long", f"the audio is over the limit of {MAX_SECONDS} s")


def decoded_parts(data: bytes) -> list[Part]:
    """Each run of one sample rate and one set of channels: its frames by channel, and that rate."""
    import av

    parts: list[Part] = []
    start = _STARTS.get(data[:4])
    for file in filter(None, start.split(data)) if start else [data]:
        try:
            with av.open(io.BytesIO(file), "r", options=_OPTIONS) as container:
                if container.streams.audio:
                    parts += _parts_of(container, sum(len(own) / rate for own, rate in parts))
        except av.FFmpegError:
            raise BadAudio("unreadable_audio", "not a sound file") from None
    if not parts:
        raise BadAudio("unreadable_audio", "it holds no sound")
    return parts


def _parts_of(container: Any, seconds_before: float) -> Iterator[Part]:
    import av

    stream, seconds = container.streams.audio[0], 0.0
    runs = groupby(_frames(container), lambda own: (own.sample_rate, own.layout.name))
    for (rate, _), frames in runs:
        as_floats, pieces = av.AudioResampler("fltp"), []
        for frame in frames:
            seconds += frame.samples / rate
            if seconds_before + seconds > MAX_SECONDS:
                raise too_long()
            pieces += [own.to_ndarray().T for own in as_floats.resample(frame)]
        yield np.concatenate(pieces).astype(np.float32), rate
    # Other formats only guess at their length.
    if stream.duration and container.format.name.startswith(("flac", "mov")):
        declared = float(stream.duration * stream.time_base)
        if seconds < declared - _MAY_LACK_SECONDS:
            raise BadAudio("truncated_audio", f"it ends after {seconds:.1f} of {declared:.1f} s")


def _frames(container: Any) -> Iterator[Any]:
    import av

    n_damaged = 0
    for packet in container.demux(audio=0):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            n_damaged += not any(tag in bytes(packet) for tag in _TAGS)
            continue
        # A torn last frame loses only a moment.
        if n_damaged and frames:
            raise BadAudio("truncated_audio", "a part of it is damaged")
        yield from frames

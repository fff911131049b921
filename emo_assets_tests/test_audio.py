import io

import av
import numpy as np
import pytest
import soundfile

from emo_assets.audio import BadAudio, Clip, read_clip
from emo_assets_tests import cases

FILES = cases.FOLDER / "files"
TONE = (0.3 * np.sin(np.arange(96_000) / 9)).astype(np.float32)


def saved(form, samples=TONE, rate=48_000):
    soundfile.write(buffer := io.BytesIO(), samples, rate, format=form)
    return buffer.getvalue()


def as_a_phone_saves(container, codec):
    with av.open(buffer := io.BytesIO(), "w", format=container) as file:
        stream = file.add_stream(codec, rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None], "fltp", "mono")
        frame.sample_rate = 48_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def decibels(clip):
    return 10 * np.log10(np.mean(np.square(clip.floats)))


@pytest.mark.parametrize(
    ("name", "seconds"), [("no-length.mp3", 3.7), ("joined.mp3", 7.1), ("no-length.flac", 3.6)]
)
def test_a_streamed_or_joined_file_is_heard_whole(name, seconds):
    assert read_clip((FILES / name).read_bytes()).seconds == pytest.approx(seconds, abs=0.06)


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("webm", "libopus")])
def test_a_phones_recording(container, codec):
    clip = read_clip(as_a_phone_saves(container, codec))
    assert clip.seconds == pytest.approx(2, abs=0.05) and decibels(clip) == pytest.approx(
        -13.5, abs=1
    )


@pytest.mark.parametrize("second_rate", [48_000, 24_000])
@pytest.mark.parametrize("form", ["WAV", "FLAC", "MP3", "OGG"])
def test_any_two_files_end_to_end(form, second_rate):
    joined = saved(form) + saved(form, TONE[: 2 * second_rate], second_rate)
    assert read_clip(joined).seconds == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("form", ["WAV", "FLAC", "MP3", "OGG", "AIFF"])
def test_a_file_that_libsndfile_reads_whole_keeps_its_samples(form):
    data = saved(form, np.stack([TONE, np.roll(TONE, 9) / 2], axis=1))
    frames, rate = soundfile.read(io.BytesIO(data), dtype="float32")
    assert read_clip(data).wav() == Clip.from_floats(frames.mean(axis=1), rate).wav()


def test_opposite_channels_do_not_cancel():
    clip = read_clip((FILES / "opposite-channels.wav").read_bytes())
    assert decibels(clip) == pytest.approx(-23, abs=1)


@pytest.mark.parametrize(
    "whole", [saved("FLAC"), saved("WAV"), as_a_phone_saves("ipod", "aac")], ids=len
)
def test_half_a_file_is_refused(whole):
    with pytest.raises(BadAudio):
        read_clip(whole[: len(whole) // 2])


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(saved("WAV"))
    with pytest.raises(BadAudio):
        read_clip(b"ffconcat version 1.0\nfile private.wav\n")

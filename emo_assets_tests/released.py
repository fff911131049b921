"""A study that uses every kind of call, and the studies that releases stored."""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

from emo_assets_tests.fakes.endpoint import Response, noise, wav_of
from emo_assets_tests.fakes.worker import fake_python

VARIANTS = ["text-bare", "text-ctx", "image-bare", "image-ctx", "audio-neutral", "audio-emotion"]
_PICTURES = sorted((Path(__file__).parent / "store" / "format_1").rglob("*.png"))


def every_kind_of_call(lab):
    """No key depends on the machine: pictures are given, and no stimulus is resampled."""
    lab.pool = [
        {
            "id": "a",
            "category": "정",
            "situation": "반찬",
            "turns": ["밥은?", "먹었어", "더 줄까", "응"],
        },
        {"id": "b", "category": "한", "situation": "고향", "turns": ["못 가 봤어", "그립겠다"]},
    ]
    lab.settings |= {
        "tasks": ["classify", "respond"],
        "variants": VARIANTS,
        "audio_situation": True,
    }
    lab.hosted_voice()
    lab.folder.mkdir(parents=True, exist_ok=True)
    local = {"python": fake_python(lab.folder), "model": "m"}
    lab.settings["intelligibility"] = local
    lab.model("good", speaks=True, params={"temperature": 0})
    lab.model("weak", speaks=True, dialect="vllm-omni", speaker="Ethan", revision="2")
    speaking = {"inputs": ["text", "audio"], "outputs": ["text", "audio"]}
    lab.settings["models"] |= {
        "cascade": local | speaking | {"kind": "transformers", "ears": local, "voice": "espeak"},
        "qwen": local | speaking | {"kind": "qwen-omni", "dtype": "float16"},
        "minicpm": local | {"kind": "minicpm-o"},
    }
    checked = {"controls": True, "control_share": 0.3, "pairs": [["good", "weak"]]}
    lab.judge("faithful", structured="schema", **checked)
    lab.judge("listener", model="faithful", modality="audio", common_voice=True, **checked)
    lab.settings["judges"] |= {
        "logits": local | {"kind": "transformers", "pairs": [["good", "human"]]},
        "near": local | {"kind": "embedding", "pairs": [["good", "human"]]},
        "ruler": {"kind": "longer", "pairs": [["good", "human"]]},
    }
    for name in ("logits", "near", "ruler"):
        lab.settings["judges"][name]["controls"] = False
    for task in lab.settings["tasks"]:
        (folder := lab.data / "artifacts" / task).mkdir(parents=True, exist_ok=True)
        for sample in lab.pool:
            for name, picture in zip(("image", "image-ctx"), _PICTURES, strict=True):
                (folder / f"{sample['id']}-{name}.png").write_bytes(picture.read_bytes())

    def at_16_khz(call):
        if call.path.endswith("/audio/speech"):
            return Response(wav_of(noise(call.text + call.body["instructions"]), 16_000))

    lab.endpoint.override = at_16_khz
    return lab


def stored_study(lab):
    """The study that a713471 stored, with its servers moved to this lab's endpoint.

    It has speech, votes, tables and Dagster's folder, and sets none of the keys whose defaults
    changed. `weak` speaks 20 dB more softly than `good`, and is helped by the situation.
    """
    lab.folder.mkdir(parents=True)
    archive = Path(__file__).parent / "store" / "format_2.tar.xz"
    subprocess.run(["tar", "-xf", archive, "--no-same-owner"], cwd=lab.folder, check=True)
    lab.pool = json.loads((lab.folder / "pool.json").read_text("utf-8"))
    lab.settings = settings = tomllib.loads(lab.file.read_text("utf-8"))
    for entry in (settings["tts"], *settings["models"].values(), *settings["judges"].values()):
        entry |= {"base_url": lab.endpoint.url, "moved_from": [entry["base_url"], "planted"]}
    return lab


def as_format_1(lab):
    """Turns the store into one that the first release wrote."""
    later = ("engine", "host", "seconds", "served", "is_counted", "defaults", "is_logged", "crc")
    store = lab.data / "store"
    for file in list((store / "journal").iterdir()):
        records = [json.loads(line) for line in file.read_bytes().splitlines()]
        lines = [json.dumps({k: v for k, v in r.items() if k not in later}) + "\n" for r in records]
        file.unlink()
        file.with_name(file.name.replace("-crc", "")).write_text("".join(lines))
    shutil.rmtree(store / "extents", ignore_errors=True)
    (store / "FORMAT").write_text("1\n")

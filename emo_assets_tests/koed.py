"""The KoED template, with only its addresses and interpreters changed so that stand-ins answer."""

import tomllib
from dataclasses import replace

from emo_assets import bundle
from emo_assets_tests.fakes.endpoint import Response, b64, noise, time_to_say, wav_of
from emo_assets_tests.fakes.worker import fake_python


def on_stand_ins(lab, storage=None):
    """Without an S3 server in `storage`, HCX is sent its media as vLLM would be."""
    lab.settings = tomllib.loads(bundle.TEMPLATES["koed"].read_text()) | {"pool": "pool.json"}
    models, python = lab.settings["models"], fake_python(lab.folder.parent)
    for entry in (lab.settings["tts"], *models.values(), *lab.settings["judges"].values()):
        if entry["kind"] in ("openai", "gemini-tts"):
            entry["base_url"] = lab.endpoint.url
    del lab.settings["tts"]["requests_per_minute"]
    models["hcx"] |= {"storage": storage} if storage else {"dialect": "vllm"}
    for name in ("qwen", "minicpm"):
        models[name] |= {"python": python, "params": {"varied": True}}
    lab.settings["intelligibility"] = {"model": "ears", "python": python}

    def answer(call):
        if call.task == "speak":
            text = " ".join(part["text"] for part in call.body["contents"][0]["parts"])
            speech = noise(str(call.body), time_to_say(text))
            part = {"inlineData": {"data": b64(wav_of(speech))}}
            return Response({"candidates": [{"content": {"parts": [part]}}]})
        behaviour = "longer" if call.task == "judge" else "good"
        return lab.endpoint.planted(replace(call, body=call.body | {"model": behaviour}))

    lab.endpoint.override = answer
    return lab

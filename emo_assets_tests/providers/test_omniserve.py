"""Media by URL, through a real S3 server."""

import base64
import contextlib
import json
import urllib.parse
import urllib.request

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from emo_assets_tests.fakes.endpoint import completion, noise, wav_of
from emo_assets_tests.koed import on_stand_ins
from emo_assets_tests.lab import free_port, wait_for
from emo_assets_tests.servers import needs_programs, running

pytestmark = needs_programs("weed")
ACCESS, SECRET = "test-access", "test-secret-key"
SPEECH = wav_of(noise("hcx"))


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    user = {
        "name": "u",
        "credentials": [{"accessKey": ACCESS, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    command += [
        "-master.volumeSizeLimitMB=16",
        "-volume.minFreeSpace=0",
        f"-s3.config={folder / 's3.json'}",
    ]
    command += [f"-{name}={number}" for name, number in (ports | {"s3.port": port}).items()]
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        aws_access_key_id=ACCESS,
        aws_secret_access_key=SECRET,
        config=Config(signature_version="s3v4"),
    )

    def takes_files():
        with contextlib.suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket="emo")
        with contextlib.suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket="emo", Key="reply.wav", Body=SPEECH)

    with running(command, folder / "log", port, grace=0, cwd=folder):
        wait_for(takes_files, every=0.5)
        yield client


@pytest.fixture
def hcx(lab, s3, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    lab.pool = [{"id": "x", "category": "정", "turns": ["밥은 먹었니", "네"]}]
    return lab.model(
        "good", dialect="omniserve", storage={"endpoint_url": s3.meta.endpoint_url, "bucket": "emo"}
    )


@pytest.mark.opt_in
def test_the_server_can_fetch_each_stimulus_and_text_is_the_default(lab, hcx):
    lab.settings["variants"] = ["image-bare", "audio-neutral"]
    hcx["concurrency"] = 1
    seen, heard = lab.run()
    urls = {
        "x-image.png": seen.parts[1]["image_url"]["url"],
        "x-neutral.wav": heard.parts[1]["input_audio"]["data"],
    }
    for name, url in urls.items():
        with urllib.request.urlopen(url) as fetched:
            assert fetched.read() == (lab.data / "artifacts" / "respond" / name).read_bytes()
    assert heard.body["chat_template_kwargs"] == {"skip_reasoning": True}
    assert "modalities" not in heard.body and "음성으로" not in heard.text


@pytest.mark.parametrize(("key", "status"), [("reply.wav", "ok"), ("expired.wav", "no_audio")])
def test_speech_is_asked_for_in_the_prompt_and_downloaded_at_once(lab, hcx, s3, key, status):
    url = s3.generate_presigned_url("get_object", Params={"Bucket": "emo", "Key": key})
    link = base64.urlsafe_b64encode(url.encode()).decode()
    lab.endpoint.override = lambda call: completion("먹었어요", audio={"data": link})
    hcx["outputs"] = ["text", "audio"]
    [call] = lab.run()
    [result] = lab.results("outputs")
    assert "음성으로" in call.text and (result.state.status, result.text) == (status, "먹었어요")
    assert status == "no_audio" or result.audio.path.read_bytes() == SPEECH


@pytest.mark.opt_in
def test_omniserve_can_name_an_embedding_after_a_shared_address(lab, hcx, s3):
    """It makes the whole address one segment of a key, which MinIO limits to 255 bytes."""
    lab.settings["variants"] = ["audio-neutral"]
    hcx["storage"]["shared_with_server"] = True
    address = lab.run()[0].parts[1]["input_audio"]["data"]
    bucket, _, key = address.removeprefix("s3://").partition("/")
    stimulus = (lab.data / "artifacts" / "respond" / "x-neutral.wav").read_bytes()
    assert s3.get_object(Bucket=bucket, Key=key)["Body"].read() == stimulus
    derived = f"embeddings/{urllib.parse.quote(address, safe='')}.pt"
    s3.put_object(Bucket=bucket, Key=derived, Body=b"0")
    assert s3.get_object(Bucket=bucket, Key=derived)["Body"].read() == b"0" and len(derived) < 255


def test_doctor_finds_a_missing_bucket(lab, hcx):
    assert lab.cli("doctor").exit_code == 0 and "too long" in lab.cli("doctor").stdout
    hcx["storage"]["bucket"] = "absent"
    assert "Create the bucket" in lab.cli("doctor").stdout


@pytest.mark.opt_in
def test_the_koed_template_runs_in_phases(lab, hcx, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
    on_stand_ins(lab, hcx["storage"])
    lab.emo_here("run", "--only", "tts")
    assert {call.task for call in lab.endpoint.take()} == {"speak"}
    (lab.folder / "workers.jsonl").unlink()
    lab.emo_here("run", "--only", "hcx")
    assert not (lab.folder / "workers.jsonl").exists()
    lab.emo_here("run")
    assert lab.values("SELECT DISTINCT coverage FROM coverage") == [1]
    judged = "SELECT judge, count(*) / 2 FROM winrate_overall WHERE axis = 'overall' GROUP BY 1"
    assert dict(lab.values(judged)) == {"reader": 6, "longer": 6, "listener": 1}
    assert {"reader", "listener"} <= set(lab.values("SELECT judge FROM input_effects"))

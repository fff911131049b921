"""A GPU server that several accounts share, and a cluster's scheduler."""

import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from emo_assets import bundle
from emo_assets.defs.instance import open_instance
from emo_assets.providers.cards import card_of, hold
from emo_assets.providers.devices import lease_device
from emo_assets.store.store import Store, named_lock
from emo_assets_tests.lab import EMO, bundled_dialogues, wait_for
from emo_assets_tests.providers.test_worker import events, omni
from emo_assets_tests.servers import kill_group

AS_ANOTHER = """
import os, sys
from emo_assets.providers.cards import Card, hold
os.setuid(int(sys.argv[1]))
print(bool(hold(Card(0, "0", sys.argv[2]))))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two other accounts")
def test_accounts_take_turns_at_a_card(cards):
    def gets_it(account):
        command = [sys.executable, "-c", AS_ANOTHER, str(account), cards[0]]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    assert [gets_it(61_001), gets_it(61_002)] == ["True", "True"]
    with hold(card_of(0)):
        assert gets_it(61_002) == "False"


@pytest.mark.parametrize("by_uuid", [False, True])
def test_gpus_counts_the_cards_that_a_scheduler_has_left(lab, cards, monkeypatch, by_uuid):
    visible = cards[2:] if by_uuid else ["2", "3"]
    with hold(card_of(2)):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(visible))
        lab.settings["gpus"] = [0, cards[3] if by_uuid else 1]
        omni(lab, "m", "a")
        lab.run()
    assert {entry["gpu"] for entry in events(lab)} == {visible[1]}
    lab.settings["gpus"] = [2]
    omni(lab, "m", "b")
    lab.run()
    assert "there is no GPU 2. Set gpus = [0, 1]" in lab.cli("status").stdout


def test_a_wait_for_a_card_is_announced(lab, cards, capsys):
    lab.settings["gpus"] = [0]
    threading.Timer(3, hold(card_of(0)).close).start()
    with lease_device(lab.study().site(), lambda: True):
        assert capsys.readouterr().err.count("Waiting for GPU 0") == 1


def test_doctor_launches_a_kernel_and_keeps_torchs_warning(lab, cards, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(
        "import warnings\nwarnings.warn('sm_70 is not compatible')\n"
        "def ones(*_, **__): raise RuntimeError('no kernel image')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    lab.settings |= {"gpus": [0], "models": {"m": {"kind": "transformers", "model": "."}}}
    told = lab.cli("doctor", "--format", "csv").stdout
    assert "sm_70 is not compatible no kernel image" in told and "--torch-index" in told


def test_env_takes_torch_from_another_index_and_the_rest_at_its_pins(lab, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    lab.settings["models"]["m"] = {"kind": "qwen-omni", "model": "q", "python": "envs/m"}
    assert lab.cli("env", "m", "--torch-index", "file:///wheels").exit_code == 0
    _, torch, rest = (" ".join(map(str, command[4:])) for command in commands)
    assert "--index-url file:///wheels torch<=" in torch
    assert "transformers==" in rest and "torch" not in rest


def test_doctor_knows_whether_the_weights_are_here(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    lab.settings["models"]["m"] = {"kind": "transformers", "model": "a/b", "revision": "0" * 40}
    (snapshot := tmp_path / "models--a--b" / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (snapshot / "config.json").touch()
    told = lab.cli("doctor")
    assert told.exit_code == 2 and "emo fetch" in told.stdout
    (snapshot / "model.safetensors").touch()
    assert lab.cli("doctor").exit_code == 0


def test_a_second_host_and_a_second_ui_are_refused(lab, monkeypatch):
    study = lab.study()
    with open_instance(study):
        monkeypatch.setattr(socket, "gethostname", lambda: "another")
        with pytest.raises(Exception, match="one host at a time"), open_instance(study):
            pass
    with open_instance(study), named_lock(lab.data, "ui"):
        assert "already running" in lab.cli("ui").stderr


@pytest.mark.slow
def test_the_job_for_slurm_drains_at_its_time_limit_and_queues_itself(lab, tmp_path):
    (tmp_path / "scontrol").write_text('#!/bin/sh\necho "scontrol $*"')
    (tmp_path / "scontrol").chmod(0o755)
    (long_folder := tmp_path / ("t" * 90)).mkdir()
    path = os.pathsep.join([str(tmp_path), str(Path(EMO).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SLURM_JOB_ID": "7", "TMPDIR": str(long_folder)}
    lab.pool, lab.endpoint.latency = bundled_dialogues(24), 2
    lab.model("good")
    options = {"cwd": lab.save().parent, "env": environment, "start_new_session": True}
    with subprocess.Popen(["bash", bundle.SLURM_JOB], stdout=subprocess.PIPE, **options) as job:
        try:
            wait_for(lambda: lab.endpoint.calls or job.poll() is not None)
            job.send_signal(signal.SIGUSR1)
            assert job.communicate()[0].endswith(b"scontrol requeue 7\n")
        finally:
            kill_group(job)
    assert 0 < len(Store(lab.data).answers) == len(lab.endpoint.calls) < 24

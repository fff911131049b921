"""Packets, and a script in a rater's place."""

import json
import re
import shutil


def exported(lab, *options):
    shutil.rmtree(folder := lab.folder / "out", ignore_errors=True)
    done = lab.cli("listen", "--export", folder, *options)
    assert done.exit_code == 0, done.output
    return packets_in(folder)


def packets_in(folder):
    pages = [file.read_text("utf-8") for file in sorted(folder.iterdir())]
    return [json.loads(re.search("const PACKET = (.*);", page)[1]) for page in pages]


def sent_back(lab, packet, rater, choose, count=None, at=1.0):
    votes = {
        item["id"]: {"choices": {axis: choose(item) for axis, _ in packet["axes"]}, "at": at}
        for item in packet["items"][:count]
    }
    file = lab.folder / f"votes-{len(list(lab.folder.glob('votes-*')))}.json"
    file.write_text(json.dumps({"packet": packet["id"], "rater": rater, "votes": votes}))
    return file

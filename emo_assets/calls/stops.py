"""Why an entry stopped: the record of it, and the words for it."""

import time
from datetime import datetime

from emo_assets.calls.budget import OutOfCalls
from emo_assets.calls.call import Call
from emo_assets.calls.progress import say
from emo_assets.providers.base import Stopped
from emo_assets.providers.engine import Engine
from emo_assets.store.journal import Record
from emo_assets.store.store import Store


def record_stop(store: Store, call: Call, stop: Stopped) -> None:
    until = stop.until and stop.until.isoformat(timespec="minutes")
    why: Record = {"cause": stop.cause, "detail": str(stop), "until": until}
    why["is_counted"] = isinstance(stop, OutOfCalls)
    store.add("stop", owner=call.owner, settings=call.engine.digest_of_settings(), **why)
    say(f"{call.owner} stopped: {stop}")


def standing_stop(store: Store, owner: str, engine: Engine) -> Record | None:
    """Its last stop, unless that time has passed, it was edited, or it has answered since."""
    own = (stop for stop in store.stops if stop["owner"] == owner)
    stop = max(own, key=lambda stop: stop["at"], default=None)
    if not stop or stop["settings"] != engine.digest_of_settings():
        return None
    if stop["until"] and datetime.fromisoformat(stop["until"]).timestamp() <= time.time():
        return None
    if stop.get("is_counted"):
        return stop
    later = (answer for answer in list(store.answers.values()) if answer["at"] > stop["at"])
    return None if any(answer["owner"] == owner for answer in later) else stop


def stop_notice(stop: Record) -> str:
    notice = f"{stop['owner']} stopped ({stop['cause']}): {stop['detail'].rstrip('.')}."
    if stop["until"]:
        notice += f" Come back after {datetime.fromisoformat(stop['until']):%Y-%m-%d %H:%M %Z}."
    elif stop["cause"] == "quota":
        notice += " Come back when its quota has reset; the endpoint did not say when."
    return notice

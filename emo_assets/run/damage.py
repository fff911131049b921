"""What is damaged in a store, for `emo doctor`. It reads every blob."""

from collections.abc import Iterator

from emo_assets.run.entries import Notice
from emo_assets.store.files import read_json
from emo_assets.store.store import Store
from emo_assets.study.location import imported_models_dir

_MOST_LISTED = 20


def losses(store: Store) -> Iterator[Notice]:
    """What no run can make again for nothing."""
    found = [
        Notice(
            record["owner"],
            f"a {record['task']} reply is damaged or gone: {store.blob_path(record['blob'])}",
            "Restore it from a backup, or pay again with `emo run --retry-failed`.",
        )
        for (key, attempt), record in store.answers.items()
        if "blob" in record
        and (key, attempt + 1) not in store.answers
        and not store.hashes_right(record["blob"])
    ]
    for manifest in sorted(imported_models_dir(store.root.parent).glob("[!.]*.json")):
        groups = read_json(manifest)["replies"].values()
        clips = {
            reply["audio"]["blob"]
            for group in groups
            for reply in group.values()
            if "audio" in reply
        }
        if lost := [name for name in clips if not store.hashes_right(name)]:
            finding = f"{len(lost)} imported clip(s) are damaged or gone"
            found.append(Notice(f"models.{manifest.stem}", finding, "Import them again."))
    yield from found[:_MOST_LISTED]
    if len(found) > _MOST_LISTED:
        yield Notice("store", f"{len(found) - _MOST_LISTED} more are lost", "Restore store/blobs.")

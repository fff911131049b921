"""Which turn of a dialogue is `human`'s: always an answer to another speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from emo_assets.records import UNANSWERED, Dialogue


def with_reply(dialogue: Dialogue, listener: str | None, needs_human: bool = True) -> Dialogue:
    """`listener` is the one speaker who replies, where a study names one."""
    speakers = [turn.speaker for turn in dialogue.turns]
    start = 0
    if not dialogue.utterance_of:
        # The prompt asks about whoever speaks first, so the listener's greeting goes.
        start = next((n for n, speaker in enumerate(speakers) if speaker != listener), 0)
    reply_at = _reply_among(speakers[start:], listener, is_last_only=bool(dialogue.utterance_of))
    if len(speakers) == 1 and not needs_human and not dialogue.utterance_of:
        reply_at = UNANSWERED
    if not start and reply_at == -1:
        return dialogue

    def cut(own: Dialogue) -> Dialogue:
        return replace(own, turns=own.turns[start:], reply_at=reply_at)

    translations = tuple((code, cut(own)) for code, own in dialogue.translations)
    return replace(cut(dialogue), translations=translations)


def _reply_among(speakers: list[str], listener: str | None, is_last_only: bool) -> int | None:
    """Counted from the end."""
    for index in range(len(speakers) - 1, 0, -1):
        is_last, speaker = index == len(speakers) - 1, speakers[index]
        may_reply = speaker == listener if listener else is_last or speaker != speakers[0]
        if may_reply and speaker != speakers[index - 1]:
            return index - len(speakers)
        if is_last_only:
            break
    return None


def reply_notices(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    if cut := [own.id for own in dialogues if own.reply_at not in (-1, None, UNANSWERED)]:
        yield (
            f"{len(cut):,} dialogue(s), such as {cut[0]}, do not end in the other speaker's reply. "
            "For respond, each is cut back to the last such reply."
        )
    if without := [own.id for own in dialogues if own.reply_at is None]:
        yield (
            f"{len(without):,} dialogue(s), such as {without[0]}, hold no reply to another "
            "speaker, and are left out of respond."
        )

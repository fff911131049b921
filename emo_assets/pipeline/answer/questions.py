"""The request that puts one stimulus before one model."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache, lru_cache, partial

from emo_assets.calls.state import UNSUPPORTED, Blocked
from emo_assets.pipeline.render.artifacts import Artifact
from emo_assets.pipeline.stage import Materials
from emo_assets.providers.asking import Question
from emo_assets.recent import Recent
from emo_assets.records import Part, Request, digest
from emo_assets.study.entries import Model


class Questions:
    def __init__(self, materials: Materials) -> None:
        self._study = materials.study
        self._category_names = cache(materials.options)
        self._choices = lru_cache(64)(self._choices_for)
        # Several models are asked the same, one after another.
        self._at_hand = Recent[Hashable, Question](64)

    def request(self, model: Model, artifact: Artifact, stimulus: Part) -> Request:
        """Raises `Blocked` if its kind cannot take the question."""
        about = artifact.dialogue.id, artifact.task, artifact.variant, stimulus
        key = *about, model.system, model.speaks and not model.voice, *model.prompts.items()
        if not (question := self._at_hand.get(key)):
            question = self._at_hand[key] = self._question(model, artifact, stimulus)
        request = model.engine.model_request(question)
        if request is None:
            raise Blocked(UNSUPPORTED)
        if not artifact.pages:
            return request
        parts: list[Part] = []
        for part in request.parts:
            parts += artifact.pages if part == stimulus else [part]
        return replace(request, parts=tuple(parts))

    def _question(self, model: Model, artifact: Artifact, stimulus: Part) -> Question:
        dialogue, task, variant = artifact.dialogue, artifact.task, artifact.variant
        own, study = self._study.variant(variant), self._study.in_language_of(variant)
        usual = study.prompt(model, *study.prompt_form(dialogue, task, variant))
        template = own.prompts.get(task, usual)
        situation = ""
        if own.was_spoken and study.tells_situation(variant) and dialogue.situation:
            situation = study.wording.heading(dialogue.situation)
            if "{situation}" not in template:
                template = template.replace("{dialogue}", "{situation}{dialogue}")
        described, lists = self._choices(variant, dialogue.id if own.shuffles_categories else None)
        return Question(
            task,
            template,
            {"dialogue": stimulus, "situation": situation, **lists},
            described,
            want_audio=task == "respond" and model.speaks and not model.voice,
            options=model.request_options,
            ask_for_speech=study.prompt(model, "ask_for_speech"),
            small_talk=study.wording.small_talk,
        )

    def _choices_for(
        self, variant: str, shuffled_for: str | None
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Each category with its description, and the placeholders that list them."""
        categories = list(self._category_names(variant).values())
        if shuffled_for is not None:
            categories.sort(key=partial(digest, self._study.seed, shuffled_for))
        study = self._study.in_language_of(variant)
        described = {name: study.description(name) or name for name in categories}
        lines = (f"- {name}: {text}" for name, text in described.items())
        return described, {"categories": ", ".join(described), "descriptions": "\n".join(lines)}

"""A provider class of the user's, with no settings but `params`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from emo_assets.errors import InputError
from emo_assets.functions import user_function
from emo_assets.providers.base import Provider, Stopped
from emo_assets.providers.engine import Check, Site, Use
from emo_assets.providers.metered import Metered
from emo_assets.providers.secrets import with_secrets


class Custom(Metered):
    ROLES = ("model", "judge", "voice", "ears")
    DECISIVE = ("provider", "params")

    kind: Literal["custom"]
    provider: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]
    params: dict[str, JsonValue] = {}
    concurrency: Annotated[int, Field(ge=1, le=512)] = 1

    @property
    def account(self) -> str:
        return self.provider

    def connect(self, site: Site) -> Provider:
        return _class_of(site, self)(with_secrets(self.params))

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        yield Check("ok", f"{_class_of(site, self).__name__} imports")


def _class_of(site: Site, engine: Custom) -> type[Provider]:
    try:
        found = user_function(site.folder, engine.provider).call
    except InputError as error:
        raise Stopped("no_provider", str(error)) from None
    if not (isinstance(found, type) and issubclass(found, Provider)):
        fix = "Derive it from emo_assets.providers.Provider."
        raise Stopped("no_provider", f"{engine.provider} is not a provider. {fix}")
    return found

"""A provider class of the user's, with no settings but `params`."""

import pkgutil
import sys
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, JsonValue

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
    if str(site.folder) not in sys.path:
        sys.path.append(str(site.folder))
    try:
        found = pkgutil.resolve_name(engine.provider)
    except (ImportError, AttributeError) as error:
        fix = "Put the module beside study.toml, or install it."
        raise Stopped("no_provider", f"cannot import {engine.provider}: {error}. {fix}") from None
    if not (isinstance(found, type) and issubclass(found, Provider)):
        fix = "Derive it from emo_assets.providers.Provider."
        raise Stopped("no_provider", f"{engine.provider} is not a provider. {fix}")
    return found

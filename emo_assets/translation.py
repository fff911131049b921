"""The pages' English phrases in another language. A phrase without a translation stays as it is."""

import tomllib
from functools import cache

from emo_assets import bundle

# Each as its own speakers call it.
LANGUAGES = {"en": "English", "ko": "한국어"}


@cache
def phrases(code: str, page: str) -> dict[str, str]:
    """`page` is `rating` or `report`. The criteria's words are for both."""
    file = bundle.TRANSLATIONS_DIR / f"{code}.toml"
    if not file.is_file():
        return {}
    tables = tomllib.loads(file.read_text(encoding="utf-8"))
    return tables["criteria"] | tables[page]

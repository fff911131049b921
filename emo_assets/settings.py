"""What every table of study.toml has in common."""

from pydantic import BaseModel, ConfigDict

# Each answer records it. One with a lower number was stored while the defaults were others.
DEFAULTS_VERSION = 3


class Settings(BaseModel):
    # A misspelt key must be an error, and the value under it may be a secret.
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )

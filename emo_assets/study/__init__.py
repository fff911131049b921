"""study.toml: what it may say, its defaults, and how it is read."""

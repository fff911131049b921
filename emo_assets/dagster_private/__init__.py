"""All that relies on what Dagster does not promise, which is why its version is bounded tightly.

`emo_assets_tests/dagster_private/` has a test of each name here.
"""

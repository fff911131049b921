"""A study as a guest in someone else's Dagster."""

import runpy

import dagster as dg
import pytest

import emo_assets
from emo_assets.defs.keys import Names, whole_range
from emo_assets.errors import InputError
from emo_assets_tests.lab import Lab
from emo_assets_tests.test_docs import blocks

pytestmark = pytest.mark.filterwarnings("ignore::dagster.BetaWarning")


@dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
def daily():
    pass


@dg.asset(partitions_def=dg.DynamicPartitionsDefinition(name="sample"))
def blood_test():
    pass


HOST = dg.Definitions(
    [daily, blood_test],
    sensors=[dg.AutomationConditionSensorDefinition("everything", target=dg.AssetSelection.all())],
    executor=dg.in_process_executor,
)


def follow(definitions, instance, name):
    context = dg.build_sensor_context(instance, definitions=definitions)
    definitions.resolve_sensor_def(name).evaluate_tick(context)


def test_two_studies_and_a_host_load_together_and_keep_their_own_partitions(lab, tmp_path):
    other = Lab(tmp_path / "other", lab.endpoint, dialogues=3)
    for study in (lab, other):
        study.model("good")
    guests = [
        emo_assets.dagster_definitions(s.save(), p) for s, p in ((lab, "one"), (other, "two"))
    ]
    merged = dg.Definitions.merge(HOST, *guests, emo_assets.dagster_definitions(lab.file))
    dg.Definitions.validate_loadable(merged)
    assert {key.path[0] for key in guests[0].resolve_all_asset_keys()} == {"one"}
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        instance.add_dynamic_partitions("sample", ["the host's"])
        for name in ("one_follow_study", "two_follow_study", "follow_study"):
            follow(merged, instance, name)
        counts = [len(instance.get_dynamic_partitions(f"{p}sample")) for p in ("one_", "two_", "")]
        assert counts == [2, 3, 1 + 2]
    with pytest.raises(InputError, match="prefix"):
        emo_assets.dagster_definitions(lab.file, "a-b")


@pytest.mark.opt_in
def test_a_step_has_its_own_studys_key_though_another_was_loaded_since(lab, tmp_path):
    guests = {}
    for name, study in (("one", lab), ("two", Lab(tmp_path / "other", lab.endpoint))):
        study.model("good", api_key_env="MY_KEY")
        study.save().with_name(".env").write_text(f"MY_KEY=key-of-study-{name}\n")
        guests[name] = emo_assets.dagster_definitions(study.file, name)
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        follow(guests["one"], instance, "one_follow_study")
        tags = whole_range(instance, Names("one"), lab.study())
        emo_assets.dagster_definitions(study.file, "two")
        job = guests["one"].resolve_implicit_global_asset_job_def()
        assert job.execute_in_process(instance=instance, tags=tags).success
    keys = {call.headers["authorization"] for call in lab.endpoint.calls}
    assert keys == {"Bearer key-of-study-one"}


@pytest.mark.opt_in
def test_the_example_in_the_docs(lab, tmp_path, monkeypatch):
    lab.model("good", speaks=True)
    lab.judge("faithful")
    lab.save()
    monkeypatch.chdir(lab.folder)
    (lab.folder / "mine.py").write_text(*blocks("dagster.md", "python"))
    definitions = runpy.run_path("mine.py")["defs"]
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        follow(definitions, instance, "emo_follow_study")
        tags = whole_range(instance, Names("emo"), lab.study())
        job = definitions.resolve_implicit_global_asset_job_def()
        assert job.execute_in_process(instance=instance, tags=tags).success
        mine, reply = (
            instance.get_latest_materialization_event(dg.AssetKey(key)).asset_materialization
            for key in ("best_win_rate", ["emo", "outputs", "respond", "good"])
        )
    assert mine.metadata["winrate"].value == 1
    assert reply.metadata["spoken reply"].path.endswith(".wav")
    assert not [v for v in reply.metadata.values() if isinstance(v, dg.UrlMetadataValue)]

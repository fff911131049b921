from emo_assets.runtime.closing_survey import ClosingSurvey
from emo_assets.warehouse.publish import publish_tables


def test_it_is_used_only_while_the_store_is_as_it_found_it(lab):
    lab.model("good", daily_calls=1)
    lab.run()
    with ClosingSurvey(lab.study()) as closing:
        publish_tables(lab.study())
        _, survey = closing.result()
    assert survey == lab.grid().survey()

    lab.settings["models"]["good"]["daily_calls"] = 2
    assert lab.run()
    grid, survey = closing.result()
    assert not survey and len(grid.store.answers) == 2


def test_a_run_that_builds_no_tables_ends_without_one(lab):
    lab.model("good")
    with ClosingSurvey(lab.study()) as closing:
        lab.run()
    grid, survey = closing.result()
    assert not survey and len(grid.store.answers) == 2

"""One ledger for a model on a server, whichever entry or process spends."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from emo_assets.run.settle import settle
from emo_assets.stages.stage import Target
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import bundled_dialogues

ONE_DOLLAR_A_CALL = {"prices": {"per_call": 1}, "spending_cap": 5}


@pytest.mark.parametrize("second", [ONE_DOLLAR_A_CALL, {}])
def test_two_entries_at_work_together_share_one_cap(lab, second):
    lab.pool = bundled_dialogues(12)
    list(settle(lab.grid(), list(lab.grid().slots())))
    lab.endpoint.latency = 0.05
    lab.model("cold", model="good", params={"temperature": 0}, **ONE_DOLLAR_A_CALL)
    lab.model("warm", model="good", params={"temperature": 1}, **second)
    # A grid each, as steps have: they share nothing but the folder.
    grids = {name: lab.grid() for name in ("cold", "warm")}

    def step(name):
        list(settle(grids[name], list(grids[name].slots([Target("outputs", "respond", name)]))))

    with ThreadPoolExecutor() as steps:
        list(steps.map(step, grids))
    assert len(lab.endpoint.calls) == 5
    assert "$5.00 of $5.00 is spent" in lab.cli("status").stdout


def test_a_free_servers_calls_are_not_charged_to_a_paid_one_of_that_name(lab):
    lab.pool = bundled_dialogues(6)
    with closing(Endpoint()) as free:
        entry = lab.model("good", base_url=free.url, revision="at home")
        lab.run()
    entry |= {"base_url": lab.endpoint.url, "revision": "hosted"} | ONE_DOLLAR_A_CALL
    assert len(lab.run()) == 5

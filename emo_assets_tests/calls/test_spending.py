"""One ledger for a model on a server, whichever entry or process spends."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from emo_assets.pipeline.settle import settle
from emo_assets.pipeline.stage import Asset
from emo_assets_tests.fakes.endpoint import GOOD, Endpoint, Response, completion
from emo_assets_tests.lab import bundled_dialogues

ONE_DOLLAR_A_CALL = {"prices": {"per_call": 1}, "spending_cap": 5}


@pytest.mark.parametrize("second", [ONE_DOLLAR_A_CALL, {}])
def test_two_entries_at_work_together_share_one_cap(lab, second):
    lab.pool = bundled_dialogues(12)
    list(settle(lab.grid(), list(lab.grid().partitions())))
    lab.endpoint.latency = 0.05
    lab.model("cold", model="good", params={"temperature": 0}, **ONE_DOLLAR_A_CALL)
    lab.model("warm", model="good", params={"temperature": 1}, **second)
    # A grid each, as steps have: they share nothing but the folder.
    grids = {name: lab.grid() for name in ("cold", "warm")}

    def step(name):
        list(settle(grids[name], list(grids[name].partitions([Asset("outputs", "respond", name)]))))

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


def test_dear_calls_after_cheap_ones_pass_the_cap_by_one_call_at_most(lab):
    lab.pool = bundled_dialogues(12)
    lab.model("good", prices={"text_in": 10}, spending_cap=0.25)
    lab.endpoint.latency = 0.05

    def cheap_at_first(call):
        n_tokens = 100 if lab.endpoint.n_calls <= 3 else 20_000
        return Response(completion(GOOD).body | {"usage": {"prompt_tokens": n_tokens}})

    lab.endpoint.override = cheap_at_first
    lab.run()
    [usd] = lab.values("SELECT usd FROM cost WHERE owner = 'models.good'")
    assert 0.2 < usd <= 0.25 + 0.2


def test_a_call_that_timed_out_counts_as_paid(lab):
    lab.pool = bundled_dialogues(10)
    lab.model("good", prices={"per_call": 1}, spending_cap=2, timeout=0.1)
    lab.endpoint.override = lambda call: time.sleep(0.5)
    assert len(lab.run()) == 2 and lab.run() == []
    assert lab.values("SELECT n_calls, n_lost, usd FROM cost") == [(0, 2, 2)]

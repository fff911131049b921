"""Local generation and judging beside a plain transformers loop, on the same weights and prompts.

Both sides run in float32, the faster type on most CPUs. Loading the model is timed on neither.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.measure import Line
from emo_assets.calls.dispatch import batches
from emo_assets.providers.worker import Worker
from emo_assets.records import Request
from emo_assets_tests.fakes.endpoint import Endpoint
from emo_assets_tests.lab import Lab, bundled_dialogues

MODEL = "ibm-granite/granite-4.0-350m"
NEW_TOKENS = 32
VERDICTS = ("1", "2", "tie")


def measure(folder: Path) -> Iterator[Line]:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    torch.set_grad_enabled(False)

    def encode(text: str) -> Any:
        messages = [{"role": "user", "content": text}]
        return tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )

    def generate(request: Request) -> str:
        inputs = encode(request.text)
        output = model.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS)
        new = output[0, inputs["input_ids"].shape[1] :]
        return tokenizer.decode(new, skip_special_tokens=True).rstrip("\ufffd")

    def judge(request: Request) -> str:
        candidates = [tokenizer.encode(verdict)[0] for verdict in VERDICTS]
        verdicts = {}
        for axis, question in request.options["questions"].items():
            logits = model(**encode(request.text + question), logits_to_keep=1).logits[0, -1]
            verdicts[axis] = VERDICTS[logits[candidates].argmax()]
        return json.dumps(verdicts)

    with closing(Endpoint()) as endpoint:
        lab = Lab(folder, endpoint)
        local = {"kind": "transformers", "model": MODEL, "params": {"max_new_tokens": NEW_TOKENS}}
        lab.pool = bundled_dialogues(24)
        lab.model("good")
        lab.run()
        lab.settings["models"]["local"] = local
        yield _compare("Local generation", lab, "outputs", generate)
        lab.pool = bundled_dialogues(6)
        lab.settings["judges"]["local"] = local | {"pairs": [["good", "human"]]}
        yield _compare("Local judging", lab, "verdicts", judge)


def _compare(work: str, lab: Lab, stage: str, plain: Callable[[Request], str]) -> Line:
    calls = [call for result in lab.results(stage) for call in result.state.needs]
    warm_up = calls[0].request
    with closing(Worker(lab.study().site(), calls[0].engine)) as worker:
        list(worker.answer_batch([warm_up]))
        started = time.monotonic()
        texts = {
            batch[index].key: json.loads(raw.body)["text"]
            for batch in batches(calls)
            for index, raw in worker.answer_batch([call.request for call in batch])
        }
        ours = time.monotonic() - started
    plain(warm_up)
    started = time.monotonic()
    same = sum(plain(call.request) == texts[call.key] for call in calls)
    theirs = time.monotonic() - started
    result = f"{theirs / ours:.1f}× as fast, {same} equal answers"
    return Line(
        f"{work}, {len(calls)} calls",
        f"{ours:.1f} s",
        f"plain loop {theirs:.1f} s",
        result,
    )

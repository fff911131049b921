"""Plain calls through Inspect AI. It runs in an environment of its own: URL and count follow."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample

samples = [Sample(f"{number}번째 이야기에 대답해 주세요.") for number in range(int(sys.argv[2]))]
[log] = eval(
    Task(dataset=samples),
    model="openai-api/loopback/good",
    model_base_url=sys.argv[1],
    model_args={"api_key": "none"},
    max_connections=32,
    display="none",
)
assert log.status == "success", log.error

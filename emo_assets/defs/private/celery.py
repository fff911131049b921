"""A Celery worker with our own settings. dagster-celery's command takes them from a file only."""

from collections.abc import Callable
from typing import Any

from filelock import BaseFileLock, Timeout

_TWIN_WAIT_SECONDS = 30


def worker_app(config: dict[str, object], lock_of: Callable[[str], BaseFileLock]) -> Any:
    from celery.exceptions import Ignore
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app(config)
    task = create_task(app)
    run_step = task.run

    def run_once(*arguments: Any, **named: Any) -> Any:
        """Redis hands a long step out again, though its worker lives. The twin takes no slot."""
        try:
            held = lock_of(task.request.id).acquire(blocking=False)
        except Timeout:
            raise task.retry(countdown=_TWIN_WAIT_SECONDS, max_retries=10**9) from None
        with held:
            if task.AsyncResult(task.request.id).ready():
                raise Ignore
            return run_step(*arguments, **named)

    task.run = run_once
    return app

"""A Celery worker with our own settings. dagster-celery's command takes them from a file only."""

from typing import Any


def worker_app(config: dict[str, object]) -> Any:
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app(config)
    create_task(app)
    return app

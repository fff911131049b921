"""Running steps on several hosts, through Celery."""

import importlib.util
import os
from collections.abc import Sequence

import dagster as dg

from emo_assets.defs.instance import prepare_environment
from emo_assets.errors import InputError
from emo_assets.study.schema import Cluster, Study


def celery_executor(study: Study, cluster: Cluster) -> dg.ExecutorDefinition:
    _check_ready(study, cluster)
    import dagster_celery

    broker = {"env": cluster.broker_env}
    return dagster_celery.celery_executor.configured(
        {"broker": broker, "backend": broker, "config_source": cluster.celery_settings}
    )


def serve_queues(study: Study, queues: Sequence[str], steps: int, name: str) -> None:
    assert study.cluster
    _check_ready(study, study.cluster)
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    prepare_environment(study)
    broker = os.environ[study.cluster.broker_env]
    settings = study.cluster.celery_settings | {"broker_url": broker, "result_backend": broker}
    app = make_app({"broker": broker, "backend": broker, "config_source": settings})
    create_task(app)
    # A fresh process for each step, so that an edited study is read again.
    options = ["-Q", ",".join(queues), "-c", str(steps), "-n", name, "--max-tasks-per-child", "1"]
    app.worker_main(["worker", *options, "--loglevel", "WARNING"])


def _check_ready(study: Study, cluster: Cluster) -> None:
    if not importlib.util.find_spec("dagster_celery"):
        raise InputError(f'{study.file}: cluster: needs its extra: pip install ".[cluster]"')
    if not os.environ.get(cluster.broker_env):
        raise InputError(f"{study.file}: cluster: put {cluster.broker_env}=redis://... in .env.")

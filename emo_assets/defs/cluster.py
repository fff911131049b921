"""Running steps on several hosts, through Celery."""

import os
from collections.abc import Sequence

import dagster as dg

from emo_assets.defs.environment import prepare_cluster, prepare_environment
from emo_assets.defs.private.celery import worker_app
from emo_assets.store.store import named_lock
from emo_assets.study.schema import Cluster, Study


def celery_executor(study: Study, cluster: Cluster) -> dg.ExecutorDefinition:
    prepare_cluster(study)
    import dagster_celery

    broker = {"env": cluster.broker_env}
    return dagster_celery.celery_executor.configured(
        {"broker": broker, "backend": broker, "config_source": cluster.celery_settings}
    )


def serve_queues(study: Study, queues: Sequence[str], steps: int, name: str) -> None:
    assert study.cluster
    prepare_environment(study)
    broker = os.environ[study.cluster.broker_env]
    settings = study.cluster.celery_settings | {"broker_url": broker, "result_backend": broker}
    app = worker_app(
        {"broker": broker, "backend": broker, "config_source": settings},
        lambda task_id: named_lock(study.data_path, f"task-{task_id}"),
    )
    # A fresh process for each step, so that an edited study is read again.
    options = ["-Q", ",".join(queues), "-c", str(steps), "-n", name, "--max-tasks-per-child", "1"]
    app.worker_main(["worker", *options, "--loglevel", "WARNING"])

import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def _cluster():
    # Even without a dashboard the scheduler serves HTTP, by default on a port that may be taken.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "scheduler_kwargs": http, "silence_logs": 50}
    with (
        # Or a worker that is killed again 15 s after its first death is never started again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # placement is tested
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(_cluster):
    """The current client: of two worker processes, which start again if they are killed."""
    _cluster.wait_for_workers(2, timeout=30)
    with _cluster.as_current():
        yield _cluster

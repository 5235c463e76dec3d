import socket

import pytest
from export.scenery import SIZE, contents

from tilewright.api.cutting import CutJob, Listener
from tilewright.errors import UsageError
from tilewright.export import cluster
from tilewright.planning.recipe import Recipe

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as one:
        yield one.scheduler_address


def test_a_job_on_a_scheduler_writes_the_same_bytes(source, out, expected, address):
    CutJob(source, out, Recipe(size=SIZE), scheduler=address, report=False).run(Listener())
    assert contents(out) == expected


def test_an_error_of_a_task_reaches_the_caller(address):
    with cluster.dask_cluster(address) as executor, pytest.raises(ZeroDivisionError):
        executor.submit(divmod, 1, 0).result()


def test_scenes_that_the_workers_cannot_read_are_named(address, tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*gone"):
        cluster.dask_cluster(address, [tmp_path / "gone"]).__enter__()


def test_an_address_without_a_scheduler_says_how_to_start_one(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf, pytest.raises(UsageError, match="`dask scheduler`"):
        deaf.bind(("127.0.0.1", 0))
        cluster.dask_cluster(f"tcp://127.0.0.1:{deaf.getsockname()[1]}").__enter__()

"""A real scheduler and worker on loopback, with a stand-in for a worker's stalled disk."""

import asyncio

import pytest
from distributed import Client
from records import stored

from bufferlab.base.errors import LabError
from bufferlab.campaign import cluster, worker


async def stall(_digests):
    await asyncio.sleep(60)


def test_a_worker_that_stops_taking_files_is_given_up(tmp_path, monkeypatch, capsys):
    run = stored(tmp_path / "run", "repetitions = 1", only=lambda _: False)
    monkeypatch.setattr(worker, "lacking", stall)
    monkeypatch.setattr(cluster, "_files_of", lambda _: [tmp_path / "run.toml"])
    monkeypatch.setattr(cluster, "TRANSFER_SECONDS", 3)
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 1)
    local = {
        "processes": False,
        "n_workers": 1,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**local) as client, pytest.raises(LabError, match="no worker"):
        cluster.Dispatcher(client, run, {1: None}).run(run.pending())
    assert "stopped taking files" in capsys.readouterr().err

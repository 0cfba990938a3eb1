"""A real scheduler and worker on loopback, with a stand-in for a worker's stalled disk."""

import asyncio
import uuid

import pytest
from distributed import Client
from records import stored

from bufferlab.base.errors import LabError
from bufferlab.campaign import cluster, worker

LOCAL = {
    "processes": False,
    "n_workers": 1,
    "protocol": "tcp://",
    "host": "127.0.0.1",
    "dashboard_address": None,
}


async def stall(_digests):
    await asyncio.sleep(60)


def test_a_worker_that_stops_taking_files_is_given_up(tmp_path, monkeypatch, capsys):
    run = stored(tmp_path / "run", "repetitions = 1", only=lambda _: False)
    monkeypatch.setattr(worker, "lacking", stall)
    monkeypatch.setattr(cluster, "_files_of", lambda _: [tmp_path / "run.toml"])
    monkeypatch.setattr(cluster, "TRANSFER_SECONDS", 3)
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 1)
    with Client(**LOCAL) as client, pytest.raises(LabError, match="no worker"):
        cluster.Dispatcher(client, run, {1: None}).run(run.pending())
    assert "stopped taking files" in capsys.readouterr().err


def test_a_worker_of_another_version_is_refused(tmp_path, monkeypatch):
    run = stored(tmp_path / "run", "repetitions = 1", only=lambda _: False)
    monkeypatch.setattr(worker, "code_digest", lambda: uuid.uuid4().hex)
    monkeypatch.setattr(cluster, "_files_of", lambda _: [])
    with Client(**LOCAL) as client, pytest.raises(LabError, match="another version"):
        cluster.Dispatcher(client, run, {1: None}).run(run.pending())

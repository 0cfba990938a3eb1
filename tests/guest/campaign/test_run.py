"""Whole experiments, and what happens to them when things go wrong."""

import asyncio
import os
import shlex
import signal
import subprocess

import pytest
from helpers import (
    COMMAND,
    QUICK_EXPERIMENT,
    bufferlab,
    descendant_named,
    descendants,
    is_running,
    read_rows,
    start_bufferlab,
    wait_for,
    with_small_disk,
)

import bufferlab as api
from bufferlab.base import paths

EVERY_REPETITION = [(cell, number) for cell in ("cache=8M", "cache=32M") for number in "12"]


def done(folder):
    return sorted(folder.glob("repetitions/*-rep???.json"))


def listed(folder):
    return [(row["cell"], row["repetition"]) for row in read_rows(folder)]


def test_a_run_survives_ctrl_c_kill_9_and_a_killed_qemu(quick, tmp_path):
    out = tmp_path / "a folder, é: 'odd'" / ("long" * 50)
    kept = {}
    for fault in ("ctrl-c", "kill -9", "killed qemu"):
        process = start_bufferlab("run", quick, "--out", out)
        if fault != "killed qemu":
            wait_for(lambda kept=kept: len(done(out)) > len(kept))
        qemu = wait_for(lambda process=process: descendant_named(process.pid, "qemu-system"))
        victim = qemu if fault == "killed qemu" else process.pid
        os.kill(victim, signal.SIGINT if fault == "ctrl-c" else signal.SIGKILL)
        errors = process.communicate(timeout=600)[1]
        assert process.returncode == {"ctrl-c": 130, "kill -9": -9, "killed qemu": 1}[fault], errors
        assert "Traceback" not in errors
        wait_for(lambda qemu=qemu: not is_running(qemu), 10)
        assert all(path.read_bytes() == content for path, content in kept.items())
        kept = {path: path.read_bytes() for path in done(out)}
    assert "QEMU was killed" in errors and len(kept) == 3

    half_written = done(out)[0]
    half_written.write_bytes(kept.pop(half_written)[:200])
    both = [start_bufferlab("run", quick, "--out", out) for _ in range(2)]
    outputs = [process.communicate(timeout=600) for process in both]
    assert [process.returncode for process in both] == [0, 0]
    assert sum(errors.count("transactions/s") for _, errors in outputs) == 2
    assert outputs[0][0].splitlines()[-1] == str(out / "report.html")
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert listed(out) == EVERY_REPETITION
    assert len(list(out.glob("repetitions/*.console.log"))) == 4

    rows = read_rows(out)
    hashes = [row["workload_sha256"] for row in rows]
    assert hashes[:2] == hashes[2:] and hashes[0] != hashes[1]
    assert {(row["transactions"], row["queries"]) for row in rows} == {("46", "126")}

    before = (out / "cells.csv").read_bytes()
    other_image = bufferlab("run", quick, "--out", out, "--engine", "postgres")
    quick.write_text(QUICK_EXPERIMENT.replace("46", "47"))
    for refused in (other_image, bufferlab("run", quick, "--out", out)):
        assert refused.returncode == 2 and "a different" in refused.stderr
    assert (out / "cells.csv").read_bytes() == before


def test_a_failed_cell_is_reported_and_the_others_go_on(tmp_path):
    path = tmp_path / "failing.toml"
    path.write_text(
        'repetitions = 1\n[fixed]\ndataset = "tiny"\ntransactions = 9\nwarmup_seconds = 0\n'
        '[[cell]]\nname = "no room"\nswap = "none"\nram = "256M"\ncache = "2G"\n'
        '[[cell]]\nname = "rounded"\noptions.innodb_old_blocks_pct = 99\n'
        '[[cell]]\nname = "fine"\noptions.innodb_old_blocks_pct = 50\n'
    )
    result = bufferlab("run", path, "--out", tmp_path / "out")
    assert result.returncode == 1
    assert "failed: no room" in result.stderr
    assert "innodb_old_blocks_pct is 95, not 99" in result.stderr
    assert listed(tmp_path / "out") == [("fine", "1")]
    assert "Failed: rounded" in (tmp_path / "out/report.html").read_text()


def test_a_run_goes_on_after_its_folders_disk_fills(quick, tmp_path):
    quick.write_text(QUICK_EXPERIMENT.replace("repetitions = 2", "repetitions = 1"))
    disk = tmp_path / "disk"
    disk.mkdir()
    run = shlex.join([*COMMAND, "run", str(quick), "--out", "out"])
    script = f"""
        cd {shlex.quote(str(disk))}
        {run} & until [ -s out/repetitions/cell0001-rep001.json ]; do sleep 0.1; done
        cat /dev/zero >filler; wait $!; echo "status $?"
        {run}; echo "status $?"
        rm filler; {run}; echo "status $?"; cp -r out ..
    """
    command = [*with_small_disk(disk, 32), "sh", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    statuses = [line for line in result.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 1", "status 1", "status 0"], result.stderr
    assert "not enough free space" in result.stderr and "Traceback" not in result.stderr
    assert listed(tmp_path / "out") == [("cache=8M", "1"), ("cache=32M", "1")]


def test_a_guest_that_fills_the_hosts_disk_says_so():
    write = ["dd", "if=/dev/zero", "of=/data1/big", "bs=1M", "count=40", "conv=fsync"]
    result = bufferlab("exec", "--", *write, prefix=with_small_disk(paths.home() / "tmp", 12))
    assert result.returncode != 0 and "the host's disk is full" in result.stderr


def test_a_timed_run_from_a_notebooks_event_loop(tmp_path):
    path = tmp_path / "timed.toml"
    path.write_text(
        'repetitions = 1\n[fixed]\ndataset = "tiny"\ncache = "8M"\nseconds = 1\nclients = 4\n'
        'connection = "per-transaction"\nkeys = "skewed"\nmix = "0:3:1:0:1"\nwarmup_seconds = 1\n'
    )

    async def cell_of_a_notebook():
        return api.run(path, tmp_path / "out")

    results = asyncio.run(cell_of_a_notebook())
    (row,) = api.load(tmp_path / "out").rows
    assert row == results.rows[0] and row["seconds"] >= 1
    assert row["queries"] == row["transactions"] == pytest.approx(row["tps"] * row["seconds"])
    (record,) = results.records.values()
    assert len(record["probes"]) >= 2 and record["series"][-1]["page_hits"] == row["page_hits"]
    assert "<svg" in results.report_path.read_text()


def test_guests_side_by_side_end_at_ctrl_c_and_a_resumed_run_gives_the_same_digits(tmp_path):
    path = tmp_path / "twins.toml"
    path.write_text(
        'repetitions = 2\n[fixed]\ndataset = "tiny"\ncache = "12M"\ntransactions = 92\n'
        'warmup_seconds = 1\n[[cell]]\nname = "a"\n[[cell]]\nname = "b"\n'
    )
    process = start_bufferlab("run", path, "--out", tmp_path / "out", "--jobs", 2)
    wait_for(lambda: sum("qemu" in name for name in descendants(process.pid).values()) == 2)
    wait_for(lambda: done(tmp_path / "out"))
    family = descendants(process.pid)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=600)[1] and process.returncode == 130
    assert not any(map(is_running, family))

    assert bufferlab("run", path, "--out", tmp_path / "out", "--jobs", 1).returncode == 0
    rows = api.load(tmp_path / "out").rows
    first_a, second_a, first_b, second_b = ({**row, "cell": 0, "wall_seconds": 0} for row in rows)
    assert (first_a, second_a) == (first_b, second_b) and first_a["tps"] != second_a["tps"]
    assert second_b["data_writes"] > 0, "the warm-up left no dirty page to evict"

"""What the lab adds to a boot, to a read and to a query."""

import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import last_lines, scratch_folder
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.debian import packages
from bufferlab.debian.roots import BuildRoot
from bufferlab.engines.scripts import Script
from bufferlab.engines.steps import Clients, Step
from bufferlab.image.kernel import kernel_stage
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.model.record import number
from bufferlab.vm.assembly import Assembly, assemble
from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import CONSOLE_LOG, qemu_command
from bufferlab.vm.supervisor import boot, lay_out

_TRACED_PAIRS = 4
_PAIRS = 6
_READS_A_BOOT = 12
_READ = "bufferlab-probe read /data2/file 16384"  # InnoDB's page.
_ROWS = 10_000
_QUERY_SECONDS = 3
_SYSBENCH = (
    "in-engine sysbench oltp_point_select --db-driver=mysql --mysql-socket=/tmp/mariadb.sock "
    f"--mysql-user=root --mysql-db=lab --table-size={_ROWS} --rand-type=uniform"
)


def exec_overhead(session: Session) -> Iterator[Ratio]:
    lab = session.lab
    assembly = assemble(lab.image())
    pairs = [(cost_of("exec", "--", "true").seconds, _bare_boot(assembly)) for _ in range(_PAIRS)]
    ours, bare = zip(*pairs, strict=True)
    yield Ratio("exec -- true / bare QEMU", ours, bare, "s", at_most=1.3)


def _bare_boot(assembly: Assembly) -> float:
    """Times a boot with nothing of ours.

    When init leaves, the kernel panics, and that ends QEMU at once.
    """
    words = [word for word in qemu_command(assembly) if word != "-S"]
    words[words.index("-append") + 1] += " init=/bin/true panic=-1"
    with scratch_folder("bench") as folder:
        lay_out(assembly, folder)
        began = time.monotonic()
        tools.run(words, cwd=folder, env={"TMPDIR": "."}, what="bare QEMU")
        took = time.monotonic() - began
        if b"Attempted to kill init" not in (folder / CONSOLE_LOG).read_bytes():
            raise LabError(
                "bare QEMU did not reach init", log_tail=last_lines(folder / CONSOLE_LOG)
            )
    return took


def counter_cost(session: Session) -> Iterator[Ratio]:
    """Times cached reads with and without the counters.

    Two guests take turns, so that the host's drift falls on both.
    """
    lab = session.lab
    names = f"linux-{lab.profile.kernel}", f"build-{lab.profile.release}"
    source, tool_root = (packages.obtain(name) for name in names)
    built = lab.cache.get(
        kernel_stage(lab.profile.kernel, source, BuildRoot(tool_root), counting=False)
    )
    counted = assemble(lab.image())
    pairs = []
    for _ in range(_PAIRS):
        with (
            boot(counted) as ours,
            boot(replace(counted, kernel_file=built.folder / "bzImage")) as bare,
        ):
            if bare.read("/proc/bufferlab") or not ours.read("/proc/bufferlab"):
                raise LabError("the two kernels are not one with the counters and one without")
            for guest in (ours, bare):
                guest.run(f"bufferlab-probe write /data2/file 1048576 128; {_READ}")
            turns = [(_read_seconds(ours), _read_seconds(bare)) for _ in range(_READS_A_BOOT)]
        pairs.append([statistics.median(side) for side in zip(*turns, strict=True)])
    with_counters, without = zip(*pairs, strict=True)
    yield Ratio("cached reads, counted / not", with_counters, without, "s", at_most=1.02)


def trace_cost(session: Session) -> Iterator[Ratio]:
    lab, speeds = session.lab, []
    for trace in (True, False):
        settings = lab.settings(
            {"dataset": "small", "cache": "16M", "transactions": 2300, "trace": trace}
        )
        run = partial(measure, lab.image(settings), lab.dataset(settings), settings, seed=1)
        records = [run(repetition=number) for number in range(1, _TRACED_PAIRS + 1)]
        speeds.append([number(record["results"], "tps") for record in records])
    yield Ratio("throughput, traced / not", speeds[0], speeds[1], "a second", 0.98, 1.02)


def _read_seconds(guest: Guest) -> float:
    began = time.monotonic()
    guest.run(_READ)
    return time.monotonic() - began


def replayer_speed(session: Session) -> Iterator[Ratio]:
    lab = session.lab
    settings = lab.settings({"dataset": "tiny", "disk_speed": "host"})
    with prepared(lab.image(), lab.dataset(settings), settings) as database:
        guest = database.guest
        database.start()
        guest.run(f"{_SYSBENCH} prepare")
        keys = random.Random(0).choices(range(1, _ROWS + 1), k=100_000)
        script = Script([["SELECT c FROM sbtest1 WHERE id=$1"]], [f"0\t{key}" for key in keys])

        def ours() -> float:
            clients = Clients(database, autocommit=True)
            return clients.run_script(script, Step(seconds=_QUERY_SECONDS)).tps

        def theirs() -> float:
            report = guest.run(f"{_SYSBENCH} --time={_QUERY_SECONDS} run")
            if not (rate := re.search(r"queries: +[0-9]+ +\(([0-9.]+) per sec", report)):
                raise LabError("cannot read sysbench's report", log_tail=report)
            return float(rate[1])

        _warming, *pairs = [(ours(), theirs()) for _ in range(_PAIRS + 1)]
    replayed, benched = zip(*pairs, strict=True)
    yield Ratio("point selects, replayer / sysbench", replayed, benched, "a second", at_least=1)

"""The machine of today. CI runs it only in tests/guest/vm/test_exactness.py."""

import pytest
from helpers import CHECKOUT, bufferlab

from bufferlab.conformance import counters
from bufferlab.lab.lab import Lab
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile
from bufferlab.vm.counters import snapshot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def modern():
    return Lab(load_profile("modern"))


def record_of(lab, **values):
    settings = lab.settings({"dataset": "tiny", **values})
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


@pytest.mark.parametrize(("engine", "version"), [("mariadb", "11.8."), ("postgres", ") 17.")])
def test_verify_passes(tmp_path, engine, version):
    report = tmp_path / "report.txt"
    result = bufferlab("verify", "--profile", "modern", "--engine", engine, "--out", report)
    assert result.returncode == 0, result.stdout
    assert "Linux 6.12." in report.read_text() and version in report.read_text()


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
def test_an_idle_guest_counts_nothing_after_a_mount(modern, filesystem):
    """Left to itself, ext4 reads its block bitmaps within five seconds of one."""
    settings = modern.settings({"filesystem": filesystem, "atime": "relatime"})
    with prepared(modern.image(), None, settings) as database:
        before = snapshot(database.guest)
        database.guest.run("sleep 10")
        counts = snapshot(database.guest).since(before)
    assert [counts[name] for name in ("getblk_hits", "getblk_misses", "data_reads")] == [0, 0, 0]


@pytest.fixture(scope="module")
def on_xfs(modern):
    values = {"dataset": "large", "filesystem": "xfs", "disk_speed": "host", "ram": "512M"}
    with prepared(modern.image(), None, modern.settings(values)) as database:
        yield database.guest


@pytest.mark.parametrize(
    "check",
    [
        counters.cold_read_misses_and_reread_hits,
        counters.written_pages_are_hits,
        counters.misses_agree_with_qemu,
        counters.two_cpus_lose_no_count,
        counters.each_page_of_a_read_counts_once,
        counters.direct_reads_count_no_pages,
    ],
)
def test_the_counters_are_exact_on_xfs(on_xfs, check):
    assert " /data2 xfs " in on_xfs.read("/proc/mounts") and check(on_xfs)


def test_unread_pages_stay_misses_when_their_large_folio_is_moved_or_split(on_xfs):
    pages = 16384
    on_xfs.run(
        f"bufferlab-probe write /data2/f 4096 {pages}; echo 3 >/proc/sys/vm/drop_caches; "
        "bufferlab-probe read-ahead /dev/sdd 16777216"  # The copy is on the other disk.
    )
    before = snapshot(on_xfs)
    on_xfs.run(f"bufferlab-probe read /data2/f 4096 {pages - 3000}; sleep 1")
    tails_on_the_lru = "od -An -tx8 -w8 -v /proc/kpageflags | grep -c '1002.$'"
    assert int(on_xfs.run(tails_on_the_lru)) > pages / 2
    # Cutting a file short splits the folio at its new end.
    on_xfs.run(f"in-engine truncate -s {(pages - 100) * 4096} /data2/f")
    on_xfs.run("echo 1 >/proc/sys/vm/compact_memory")
    on_xfs.run("bufferlab-probe read /data2/f 4096")
    counts = snapshot(on_xfs).since(before)
    assert (counts["page_hits"], counts["page_misses"]) == (pages - 3000, pages - 100)


@pytest.mark.parametrize("filesystem", ["xfs", "ext2", "ext3-ordered", "raw"])
def test_the_database_runs_on_another_filesystem(modern, filesystem):
    values = {"filesystem": filesystem, "cache": "8M", "transactions": 46, "warmup_seconds": 0}
    assert record_of(modern, **values)["results"]["data_reads"] > 10


def test_a_cache_of_3g_runs(modern):
    command = "db start; echo pool=$(db sql -N -e 'SELECT @@innodb_buffer_pool_size')"
    values = {"ram": "4G", "cache": "3G", "transactions": 23, "warmup_seconds": 0}
    record = record_of(modern, prepare=command + " >pool; grep -x pool=3221225472 pool", **values)
    assert record["results"]["transactions"] == 23


def test_64g_of_ram_boots_and_fio_reads_through_io_uring(modern):
    found = record_of(
        modern, ram="64G", disk_speed="host", prepare="bufferlab-probe write /data2/f 4096 500",
        command="in-engine fio --name=f --filename=/data2/f --ioengine=io_uring --invalidate=1",
    )["results"]  # fmt: skip
    assert found["mem_free_kb"] > 62 << 20 and (found["page_hits"], found["page_misses"]) == (
        0,
        500,
    )


def test_ram_that_the_host_refuses_is_named():
    limit = ["prlimit", f"--as={32 << 30}"]
    result = bufferlab("exec", "--profile=modern", "--set=ram=64G", "--", "true", prefix=limit)
    assert result.returncode == 125 and "the host refused the guest's RAM" in result.stderr


@pytest.mark.parametrize(
    ("engine", "dump", "workload", "script"),
    [
        ("postgres", "pg_dump-17-custom.dump", "pgbench", "SELECT * FROM customers;"),
        ("mariadb", "mariadb-by-hand.sql", "replay", "SELECT * FROM customers;\n" * 40),
        ("mariadb", None, "sysbench", "oltp_read_write"),
    ],
    ids=["pgbench", "replay", "sysbench"],
)
def test_a_users_workload_runs_under_a_limit(modern, tmp_path, engine, dump, workload, script):
    values = {"engine": engine, "workload": workload, "script": script, "memory_limit": "512M"}
    if dump:
        (file := tmp_path / "look.sql").write_text(script)
        values |= {"dump": str(CHECKOUT / "tests/data/dumps" / dump), "script": str(file)}
    settings = modern.settings(values | {"transactions": 20, "warmup_seconds": 1, "cache": "32M"})
    image, dataset = modern.image(settings), modern.dataset(settings)
    record = measure(image, dataset, settings, seed=1, repetition=1)
    assert record["results"]["transactions"] == 20 and record["results"]["db_hit_ratio"] > 0.9
    assert record["memory_limit"]["peak"] > 16 << 20


def test_a_memory_limit_holds_the_page_cache_that_was_filled_for_the_database(modern):
    values = {"dataset": "small", "cache": "16M", "memory_limit": "160M", "transactions": 460}
    record = record_of(modern, sysfs={"kernel.mm.lru_gen.enabled": "n"}, **values)
    found, limit = record["results"], record["memory_limit"]
    assert record["sysfs"] == {"kernel.mm.lru_gen.enabled": "0x0000"}
    assert limit["max"] == 160 << 20 and limit["times_reached"] > 0
    assert found["cached_kb"] < 256 << 10 and found["page_hit_ratio"] < 0.9
    assert found["scanned_pages"] >= found["reclaimed_pages"] > 0
    assert min(found["refaults"], found["memory_stall_us"], found["io_stall_us"]) > 0


def test_zswap_is_told_from_the_swap_disk(modern):
    values = {"dataset": "small", "cache": "256M", "ram": "256M", "transactions": 230}
    found = record_of(modern, cmdline="zswap.enabled=1", **values)["results"]
    assert min(found["zswap_loads"], found["zswap_stores"], found["share_zswap"]) > 0
    shares = [value for name, value in found.items() if name.startswith("share_")]
    assert len(shares) == 5 and min(shares) >= 0
    served = found["share_zswap"] * found["db_logical_reads"]
    assert 0 < served <= found["zswap_loads"] / 4 * 1.000001
    assert (found["share_swap"] > 0) == (found["swap_reads"] > 0)
    assert found["swap_read_bytes"] == pytest.approx(found["swap_in_pages"] * 4096, abs=1 << 17)


def test_a_kill_by_the_limit_is_the_guests_own_lack_of_memory(modern):
    values = {"memory_limit": "64M", "swap": "none", "allow_oom": True}
    record = record_of(modern, command="bufferlab-probe write /dev/null 100000000", **values)
    assert record["results"] == {"out_of_memory": 1} and "Memory cgroup" in record["cause"]


def test_a_pool_that_fits_is_not_measured_while_it_comes_back_from_swap(modern):
    """MGLRU swaps 140 MB of it out, once. After 100,000 transactions, next to none is read."""
    values = {"dataset": "large", "ram": "768M", "cache": "512M", "transactions": 2300}
    found = record_of(modern, **values)["results"]
    assert found["swap_used_kb"] > 50_000
    assert found["swap_reads"] < 0.1 * found["data_reads"]

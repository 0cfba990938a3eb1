"""Each setting is seen to act, by other means than the read-back that a run makes itself."""

from contextlib import contextmanager

import pytest

from bufferlab.base.errors import LabError
from bufferlab.engines.steps import Step
from bufferlab.measure.filling import fill_from_sample
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.measure.workloads.dealt import Dealt
from bufferlab.vm import storage, tuning
from bufferlab.vm.assembly import assemble
from bufferlab.vm.counters import snapshot
from bufferlab.vm.supervisor import boot

WRITTEN = 8 << 20


def counts_over(guest, script):
    before = snapshot(guest)
    guest.run(script)
    return snapshot(guest).since(before)


@contextmanager
def started(lab, **values):
    settings = lab.settings({"dataset": "tiny", "disk_speed": "host", **values})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        yield database


@pytest.mark.parametrize(
    ("filesystem", "copies"),
    [
        ("ext3-journal", 2),
        pytest.param("ext3-ordered", 1, marks=pytest.mark.slow),
        pytest.param("ext3-writeback", 1, marks=pytest.mark.slow),
        ("ocfs2", 1),
    ],
)
def test_a_filesystem_holds_the_database_and_writes_as_it_should(lab, filesystem, copies):
    settings = lab.settings({"dataset": "tiny", "filesystem": filesystem, "cache": "32M"})
    with prepared(lab.image(), lab.dataset(settings), settings) as database:
        guest = database.guest
        guest.run("sync")
        counts = counts_over(guest, f"bufferlab-probe write /data1/new {WRITTEN}; sync; sync")
        assert round(counts["data_write_bytes"] / WRITTEN) == copies
        database.start()
        assert database.query("SELECT COUNT(*) FROM item") == [["2000"]]


def test_request_size_read_ahead_and_atime(lab):
    values = {"dataset": "tiny", "request_size": "8K", "read_ahead": "none", "atime": "strictatime"}
    with boot(assemble(lab.image())) as guest:
        storage.apply(guest, lab.settings(values))
        guest.run("bufferlab-probe write /data1/f 1048576; touch -t 200201090000 /data1/f; sync")
        direct = counts_over(guest, "bufferlab-probe direct /data1/f 1048576")
        assert 128 <= direct["data_reads"] <= 130
        assert guest.run("stat -c %x /data1/f")[:4] != "2002"
        guest.run("sync; echo 1 >/proc/sys/vm/drop_caches; : </data1/f")
        one_page = counts_over(guest, "bufferlab-probe read /data1/f 4096 1")
        assert one_page["data_read_bytes"] == 4096


def test_switches_of_sys_and_the_command_line_act_and_are_recorded(lab):
    command = (
        "echo read_ahead=$(cat /sys/block/sdd/queue/read_ahead_kb); "
        "echo stamps=$(grep -c Y /sys/module/printk/parameters/time); "
        "bufferlab-probe write /data2/f 1048576 200 >/dev/null; cat /data2/f >/dev/null"
    )
    sysfs = {"/sys/block/sdd/queue/read_ahead_kb": 20, "block.sde.queue.scheduler": "none"}
    values = {"sysfs": sysfs, "cmdline": " printk.time=0  quiet ", "command": command}
    settings = lab.settings(values | {"ram": "128M", "read_ahead": "8K", "disk_speed": "host"})
    record = measure(lab.image(), lab.dataset(settings), settings, seed=1, repetition=1)
    found = record["results"]
    assert (found["out_read_ahead"], found["out_stamps"]) == (20, 0)
    assert "[none]" in record["sysfs"]["block.sde.queue.scheduler"]
    assert record["cmdline"].endswith(" printk.time=0 quiet")
    # A file of 200 MB has passed twice through 128.
    assert found["scanned_pages"] >= found["reclaimed_pages"] > 50_000 > found["major_faults"]
    assert found["refaults"] > 10_000


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"sysfs": {"block.sde.queue.scheduler": "nope"}}, "scheduler = nope was refused"),
        ({"sysfs": {"kernel.nope": 1}}, "kernel.nope = 1 was refused"),
        ({"cmdline": "quiet nope=1"}, "does not take nope=1"),
        ({"cmdline": "printk.time=perhaps"}, "does not take printk.time=perhaps"),
    ],
)
def test_a_switch_that_the_kernel_refuses_is_named(lab, values, said):
    settings = lab.settings({"disk_speed": "host", **values})
    with pytest.raises(LabError, match=said), prepared(lab.image(), None, settings):
        pass


def test_the_engines_settings(lab):
    values = {"page_size": "4K", "file_per_table": True, "log_file": "8M", "log_buffer": "4M"}
    with started(lab, **values, io_threads=2, native_aio=False) as database:
        guest = database.guest
        assert guest.run("stat -c %s /scratch/log/ib_logfile0").strip() == str(8 << 20)
        assert "customer.ibd" in guest.run("ls /data1/tiny/lab")
        assert guest.read("/proc/sys/fs/aio-nr").strip() == "0"
        shown = "SELECT @@innodb_page_size, @@innodb_log_buffer_size, @@innodb_read_io_threads"
        assert database.query(shown) == [["4096", str(4 << 20), "2"]]


def test_a_raw_partition_serves_the_reads_and_its_tables_can_grow(lab):
    def sde_reads():
        return int(database.guest.run("cat /sys/block/sde/stat").split()[2]) * 512

    with started(lab, filesystem="raw", cache="64M") as database:
        before = sde_reads()
        database.run_script("CREATE TABLE more AS SELECT * FROM customer;\n")
        assert sde_reads() - before > 7 << 20
        assert database.query("SELECT COUNT(*) FROM more") == [["100000"]]
        assert "/dev/sde1" not in database.guest.read("/proc/mounts")


@pytest.mark.parametrize("engine", ["mariadb", pytest.param("postgres", marks=pytest.mark.slow)])
def test_the_cache_sits_in_huge_pages(lab, engine):
    with started(lab, engine=engine, huge_pages=True, cache="64M") as database:
        database.query("SELECT MAX(phone) FROM customer")
        touched = database.guest.run("cat /proc/[0-9]*/status 2>/dev/null | grep HugetlbPages")
        assert max(int(line.split()[1]) for line in touched.splitlines()) >= 6 << 10
        with pytest.raises(LabError, match="huge_pages = true did not take effect"):
            tuning.require_huge_pages_taken(database.guest, lab.settings({"cache": "512M"}))


def test_a_named_cache_serves_its_own_tables_alone(lab):
    def requests_after(table):
        database.query(f"SELECT * FROM {table} WHERE account_no = 5")
        return database.query(
            "SELECT read_requests FROM information_schema.KEY_CACHES "
            "WHERE key_cache_name = 'keep_cache'"
        )

    values = {"tables": "myisam", "cache": "8M", "keep_cache": "4M", "keep": "account"}
    with started(lab, **values, by_object=True) as database:
        assert requests_after("history") == requests_after("customer") != requests_after("account")
        before = database.objects()
        database.query("SELECT * FROM history WHERE account_no = 90000")
        reads = {
            name: x.since(before[name]).physical_reads for name, x in database.objects().items()
        }
        assert reads["default"] > 0 and reads["keep_cache"] == 0


@pytest.mark.parametrize("io", ["direct", pytest.param("buffered", marks=pytest.mark.slow)])
def test_filling_leaves_the_pool_full_of_a_fair_sample(lab, io):
    with started(lab, dataset="small", cache="128M", io=io) as database:
        dataset = lab.dataset(database.settings)
        Dealt(database, "1 1").run_batched(Step(460))
        fill_from_sample(database, "1 1")
        # InnoDB names a page's table only once that table is open.
        large = ("customer", "account", "history")
        database.query(";".join(f"SELECT 1 FROM {table} WHERE account_no = 1" for table in large))
        cached = {name: found.cached_pages << 14 for name, found in database.objects().items()}
        for table in large:
            assert 0.15 < cached[table] / dataset.table_bytes[table] < 0.6
        counts = counts_over(database.guest, "bufferlab-probe read /data1/small/ibdata1 1048576")
        hits = counts["page_hits"] / (counts["page_hits"] + counts["page_misses"])
        assert hits > 0.95 if io == "buffered" else hits < 0.01


@pytest.mark.slow
def test_a_hundred_clients(lab):
    settings = lab.settings({"dataset": "tiny", "clients": 100, "transactions": 2300})
    record = measure(lab.image(), lab.dataset(settings), settings, seed=1, repetition=1)
    assert record["results"]["queries"] == 6300

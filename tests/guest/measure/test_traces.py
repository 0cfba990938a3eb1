"""The two traces, against cells.csv and against reads whose right answer is known."""

import csv
import gzip
from collections import Counter

import pytest
from helpers import bufferlab, read_rows

PROFILES = ["default", pytest.param("modern", marks=pytest.mark.slow)]
GROUPS = {"data": ("sdd", "sde"), "swap": ("sdb",), "log": ("sdf",), "engine": ("sdc",)}


def run(tmp_path, profile, text):
    (tmp_path / "traced.toml").write_text(text)
    out = tmp_path / "out"
    result = bufferlab("run", tmp_path / "traced.toml", "--profile", profile, "--out", out)
    assert result.returncode == 0, result.stderr
    return out


def trace(folder, number, name):
    with gzip.open(folder / f"repetitions/cell0001-rep{number:03}.{name}.csv.gz", "rt") as file:
        return list(csv.DictReader(file))


def assert_equals_the_counters(folder):
    for row in read_rows(folder):
        pages, blocks = (trace(folder, int(row["repetition"]), n) for n in ("pages", "blocks"))
        hits = Counter(page["hit"] for page in pages)
        assert (hits["1"], hits["0"]) == (int(row["page_hits"]), int(row["page_misses"]))
        for group, disks in GROUPS.items():
            for way in ("read", "write"):
                sizes = [int(b["sectors"]) for b in blocks if b["disk"] in disks and b["op"] == way]
                assert len(sizes) == int(row[f"{group}_{way}s"])
                assert sum(sizes) * 512 == int(row[f"{group}_{way}_bytes"])


@pytest.mark.parametrize("profile", PROFILES)
def test_a_known_read_is_traced_page_by_page(tmp_path, profile):
    out = run(
        tmp_path,
        profile,
        """repetitions = 1
        [fixed]
        trace = true
        disk_speed = "100 iops"
        prepare = "bufferlab-probe write /data2/f 4096 300; echo 1 >/proc/sys/vm/drop_caches"
        command = '''
        for round in 1 2; do bufferlab-probe read /data2/f 4096; done
        bufferlab-probe write /data1/large 1048576 4
        echo inode=$(stat -c %i /data2/f)
        '''""",
    )
    assert_equals_the_counters(out)
    pages, blocks = trace(out, 1, "pages"), trace(out, 1, "blocks")
    assert list(pages[0]) == ["time_ns", "device", "inode", "page", "hit"]
    assert list(blocks[0]) == ["time_ns", "disk", "op", "sector", "sectors", "service_ns"]
    inode = str(int(float(read_rows(out)[0]["out_inode"])))
    assert [list(page.values())[1:] for page in pages] == [
        ["8:65", inode, str(page), hit] for hit in "01" for page in range(300)
    ]
    for rows in (pages, blocks):
        assert (times := [int(row["time_ns"]) for row in rows]) == sorted(times)
    assert min(int(block["service_ns"]) for block in blocks) == pytest.approx(1e7, rel=0.01)


@pytest.mark.parametrize("profile", PROFILES)
def test_each_repetition_of_a_workload_has_its_own(tmp_path, profile):
    text = """repetitions = 2
        [fixed]
        trace = true
        dataset = "tiny"
        cache = "8M"
        clients = 3
        transactions = 92
        warmup_seconds = 1"""
    (tmp_path / "traced.toml").write_text(text)
    shard, out = tmp_path / "shard", tmp_path / "merged"
    flags = ("--profile", profile, "--jobs", "1", "--out", shard)
    assert bufferlab("run", tmp_path / "traced.toml", *flags).returncode == 0
    assert bufferlab("merge", shard, "--out", out).returncode == 0
    assert_equals_the_counters(out)
    assert all(int(row["page_hits"]) and int(row["log_writes"]) for row in read_rows(out))

"""What a cell can measure beside the five transactions: a load, a command, or a lack of memory."""

import pytest
from helpers import bufferlab, read_rows

from bufferlab.base.errors import LabError
from bufferlab.inputs.sources import parse_toml
from bufferlab.measure.repetition import measure

COMMAND = """
repetitions = 2
precision = "0.001%"
max_repetitions = 3
[fixed]
disk_speed = "host"
prepare = "bufferlab-probe write /data2/file 4096 $pages"
command = '''
echo "bytes=$(bufferlab-probe read /data2/file 4096)"
echo "letters=${#odd}"
'''
environment = { pages = 50, odd = "'; $(reboot) `x`" }
[[claim]]
id = "X1"
source = "made up"
says = "each page is a hit"
test = [{ measure = "out_bytes / page_hits", at_least = 4096, at_most = 4096 }]
"""


def measured(lab, **values):
    settings = lab.settings({"dataset": "tiny", "disk_speed": "host", **values})
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


def test_a_command_is_counted_alone_and_repeats_up_to_the_cap(tmp_path):
    (tmp_path / "mine.toml").write_text(COMMAND)
    result = bufferlab("run", tmp_path / "mine.toml", "--out", tmp_path / "out")
    assert result.returncode == 0 and "X1 reproduced" in result.stdout, result.stderr
    rows = read_rows(tmp_path / "out")
    found = [
        (r["page_hits"], r["data_write_bytes"], float(r["out_letters"]), r["tps"]) for r in rows
    ]
    assert found == [("50", "0", 16, "")] * 3


@pytest.mark.parametrize(
    "command",
    ["cat /missing | wc -c; echo out of memory", "yes | head -1; cat /missing; echo figure=1"],
)
def test_a_command_that_fails_anywhere_fails_its_cell_with_its_stderr(lab, command):
    with pytest.raises(LabError, match="the command failed") as failure:
        measured(lab, command=command, allow_oom=True)
    assert "/missing" in failure.value.log_tail


def test_a_command_gets_its_text_as_written_and_what_prepare_left_running(lab):
    record = measured(
        lab,
        prepare="(while sleep 0.1; do echo tick; echo >>/tmp/ticks; done) &",
        command="""
            echo "$SIZE ${size:-unset} $flag $ver"; echo careful >&2
            set +e; false; set -e
            first=$(yes | head -1)
            until [ "$(cat /tmp/ticks | wc -l)" -gt 5 ]; do sleep 0.1; done 2>/dev/null
            yes | head -1
        """,
        environment=parse_toml("SIZE = 21\nflag = true\nver = 1.10"),
    )
    assert (record["output"], record["stderr"]) == ("21 unset true 1.10\ny\n", "careful\n")


def test_a_timed_load_writes_its_rows_to_the_log(lab):
    odd = {"init_connect": "SET @a='x\"y'; -- $(z) # \\ w"}  # It must survive its read-back.
    results = measured(lab, load_rows=5500, transactions=23, warmup_seconds=0, options=odd)[
        "results"
    ]
    assert results["load_seconds"] > 0 and results["load_log_write_bytes"] > 5500 * 50
    assert results["transactions"] == 23 and results["out_of_memory"] == 0


def test_a_timed_load_writes_nothing_that_the_window_left_dirty(lab):
    small = {"load_rows": 10000, "warmup_seconds": 0, "log_file": "4M", "cache": "64M"}
    # On the host's clock, a slow load lasts into InnoDB's next round of writing its own pages.
    small |= {"disk_speed": "ssd", "controller": "virtio-scsi"}
    short, long = (measured(lab, transactions=n, **small)["results"] for n in (23, 920))
    assert long["load_data_write_bytes"] <= short["load_data_write_bytes"] + 512 * 1024


def test_running_out_of_memory_can_be_a_result(lab):
    record = measured(lab, cache="2G", swap="none", allow_oom=True)
    assert record["results"] == {"out_of_memory": 1} and "memory" in record["cause"]


def test_the_labs_workload_runs_on_a_raw_partition(lab):
    results = measured(lab, filesystem="raw", transactions=23, warmup_seconds=0)["results"]
    # Through the page cache, each read would be four misses. Only the tables' definitions go there.
    assert results["data_reads"] > 0 and results["page_misses"] < results["db_physical_reads"] / 2

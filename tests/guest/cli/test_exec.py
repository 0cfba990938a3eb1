import json
import os
import re
import signal
import socket
import subprocess
import time

import psutil
import pytest
from helpers import bufferlab, descendant_named, is_running, start_bufferlab, wait_for

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.vm import agent, console, tuning
from bufferlab.vm.assembly import assemble
from bufferlab.vm.supervisor import boot


def test_arguments_output_and_status_pass_through_as_they_are():
    words = ["it's", "$HOME", "a  b;", "é,*", ""]
    script = 'printf "[%s]" "$@"; echo oops >&2; exit 7'
    result = bufferlab("exec", "--", "sh", "-c", script, "sh", *words)
    assert (result.returncode, result.stdout) == (7, "".join(f"[{word}]" for word in words))
    assert result.stderr == "oops\n"


def test_json_counts_over_the_command():
    script = (
        "dd if=/dev/zero of=/data1/f bs=4096 count=500; sync; echo 3 >/proc/sys/vm/drop_caches; "
        "cat /data1/f /data1/f | wc -c"
    )
    output = json.loads(bufferlab("exec", "--json", "--", "sh", "-c", script).stdout)
    counters = output["counters"]
    assert (output["exit"], output["stdout"]) == (0, "4096000\n")
    assert (counters["page_hits"], counters["page_misses"]) == (500, 500)
    assert counters["page_hit_ratio"] == 0.5 and counters["data_write_bytes"] >= 500 * 4096


def test_files_links_and_modes_are_copied_out_even_after_a_missing_path(tmp_path):
    folder, content = tmp_path / "my files, é", os.urandom(3_000_000)
    folder.mkdir()
    (folder / "blob").write_bytes(content)
    script = 'cp -r "$0" made; cd made; chmod 750 blob; ln blob twin; ln -s /etc link'
    result = bufferlab(
        "exec", "--copy-in", folder, "--copy-out", "absent", "--copy-out", "made",
        "--copy-to", tmp_path / "back", "--", "sh", "-c", script, folder.name,
    )  # fmt: skip
    assert result.returncode == 1 and "copying /scratch/absent out" in result.stderr
    made = tmp_path / "back/made"
    assert (made / "blob").read_bytes() == content and (made / "blob").samefile(made / "twin")
    assert (made / "blob").stat().st_mode & 0o777 == 0o750
    assert str((made / "link").readlink()) == "/etc"


@pytest.mark.parametrize("engine", ["mariadb", "postgres"])
def test_db_passes_on_arguments_and_errors_and_shows_each_layer(engine):
    script = """
        db start 8M; db sql -e 'SELECT 6 * 7' | grep -c 42
        echo 'SELECT nope;' | db sql || echo refused
        db run 50; counters 1 1
    """
    run = ("exec", "--engine", engine, "--dataset", "tiny", "--", "sh", "-c", script)
    output = bufferlab(*run).stdout
    assert output.splitlines()[1:3] == ["1", "refused"]
    hits, misses = map(int, re.search(r"database's cache +(\d+) +(\d+)", output).groups())
    assert hits > misses > 20 and int(re.search(r"data disk reads: (\d+)", output)[1]) > 20
    headings, row = (line.split() for line in output.splitlines()[-2:])
    assert dict(zip(headings, row, strict=True))["db_misses"].isdigit()


def test_a_panic_is_a_lost_guest():
    result = bufferlab("exec", "--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert result.returncode == 125
    assert all(word in result.stderr for word in ("kernel panicked", "hint:", "last lines:"))


def test_a_command_past_its_deadline_leaves_no_qemu():
    process = start_bufferlab(
        "exec", "--json", "--timeout", "2", "--", "sh", "-c", "echo hi; sleep 999"
    )
    qemu = wait_for(lambda: descendant_named(process.pid, "qemu"))
    output, errors = process.communicate(timeout=300)
    assert "did not end in 2 s" in errors
    assert json.loads(output).items() >= {"exit": None, "stdout": "hi\n"}.items()
    assert process.returncode == 125 and not is_running(qemu)


def test_a_slow_host_does_not_blame_the_guest_for_its_own_hanging_up(lab, monkeypatch):
    """A guest whose line is closed panics, so its console must be read before that."""
    find_fault = console.find_fault
    with pytest.raises(GuestLost, match="did not end"), boot(assemble(lab.image())) as guest:
        monkeypatch.setattr(console, "find_fault", lambda log: time.sleep(2) or find_fault(log))
        guest.run("sleep 999", timeout=1)


def test_a_hung_guest_is_noticed(lab, monkeypatch):
    with pytest.raises(GuestLost, match="hung") as lost, boot(assemble(lab.image())) as guest:
        guest.ask_qemu("stop")
        monkeypatch.setattr(agent, "ANSWER_SECONDS", 1)
        guest.run("true")
    assert lost.value.hint and lost.value.log_tail


def test_the_second_cpu_starts_after_the_pci_devices_and_an_abort_is_qemus_own(lab):
    with pytest.raises(GuestLost, match="QEMU aborted"), boot(assemble(lab.image())) as guest:
        assert "1 node, 1 CPU" in guest.console_log.read_text()
        assert guest.run("nproc").strip() == "2"
        (qemu,) = (child for child in psutil.Process().children() if "qemu" in child.name())
        qemu.rlimit(psutil.RLIMIT_CORE, (0, 0))
        qemu.send_signal(signal.SIGABRT)
        guest.run("sleep 5")


def test_an_out_of_memory_kill_is_named():
    result = bufferlab("exec", "--set", "swap=none", "--set", "ram=128M", "--", "tail", "/dev/zero")
    assert result.returncode == 137 and "ran out of memory" in result.stderr


def test_machine_and_kernel_settings_take_effect_or_fail(lab):
    values = {"cpus": 1, "ram": "256M", "swap": "64M", "controller": "virtio-scsi", "clock": "host"}
    settings = lab.settings(values | {"sysctl": {"vm.swappiness": 7}})
    with boot(assemble(lab.image(), settings)) as guest:
        tuning.apply(guest, settings)
        assert guest.run("nproc; cat /proc/sys/vm/swappiness").split() == ["1", "7"]
        assert "65532" in guest.read("/proc/swaps") and "virtio" in guest.read("/proc/interrupts")
        with pytest.raises(LabError, match=r"vm\.nonsense = 1 did not take effect"):
            tuning.set_sysctls(guest, {"vm.nonsense": "1"})


@pytest.mark.parametrize("clock", ["host", "virtual"])
def test_a_debugger_stops_in_the_counters_with_symbols(lab, clock):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = ("--gdb", "--gdb-port", port, "--set", f"clock={clock}")
    process = start_bufferlab("exec", *options, "--", "echo", "went on")
    try:
        next(line for line in process.stderr if "target remote" in line)
        steps = [f"target remote 127.0.0.1:{port}", "hbreak bufferlab_getblk", "continue"]
        steps += ["stepi", "continue", "detach"]
        command = ["gdb", "-batch", "-nx", *(word for step in steps for word in ("-ex", step))]
        command.append(lab.image().artifact("kernel_symbols"))
        seen = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
        assert seen.count("bufferlab_getblk (device=") >= 2 and "bufferlab_counters.c:" in seen
        assert process.communicate(timeout=300)[0] == "went on\n"
    finally:
        process.kill()

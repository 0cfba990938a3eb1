import os
import pty
import re
import select
import subprocess
import termios

import pytest
from helpers import COMMAND, bufferlab, wait_for


@pytest.mark.parametrize("clock", ["host", "virtual"])
def test_a_session_at_a_terminal(clock):
    ours, theirs = pty.openpty()
    before, screen = termios.tcgetattr(theirs), bytearray()
    command = [*COMMAND, "shell", "--dataset", "tiny", "--set", f"clock={clock}"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return text.encode() in screen

    def step(keys, answer):
        screen.clear()
        os.write(ours, keys.encode())
        wait_for(lambda: shows(answer), 120)
        return screen.decode()

    try:
        assert "db start 256M" in step("", "bufferlab:~#")
        step("db start 48\n", "usage: db")
        step("db start 48M\n", "The database is up.")
        step("db sql\n", "[lab]>")
        step("SELECT @@innodb_buffer_pool_size;\n", str(48 << 20))
        step("quit\n", "bufferlab:~#")
        step("counters\n", "swap_out")
        step("\x03", "bufferlab:~#")
        step("db run 23\n", "23 transactions in")  # Ctrl-C spared the database.
        os.write(ours, b"exit 3\n")
        assert process.wait(120) == 3
        assert termios.tcgetattr(theirs) == before
    finally:
        process.kill()


def test_leaving_by_the_escape_key_still_copies_files_out(tmp_path):
    options = ["--dataset", "none", "--copy-out", "/etc/group", "--copy-to", tmp_path]
    result = bufferlab("shell", *options, input="\x1d", timeout=300)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "group").read_text() == "root:x:0:\n"


def test_piped_commands_run_and_the_shell_ends_with_them():
    result = bufferlab("shell", "--dataset", "none", input="echo $((6 * 7))\n", timeout=300)
    assert result.returncode == 0 and "\n42\n" in result.stdout


def test_with_no_option_the_page_cache_is_seen_to_matter():
    """The speeds are those of the guest's virtual clock, so the host's load cannot move them."""
    keys = "db start 64M; db run 92; cat /data1/small/ibdata1 >/dev/null; db run 92\n"
    shown = bufferlab("shell", input=keys, timeout=600).stdout
    cold, cached = map(float, re.findall(r"([\d.]+) a second\s*$", shown, re.M))
    assert cached > 2 * cold

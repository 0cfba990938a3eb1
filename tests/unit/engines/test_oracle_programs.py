"""Our C driver and shims for Oracle XE. Every library here is a stand-in of our own."""

import subprocess
from pathlib import Path

import pytest

from bufferlab.base.paths import RESOURCES
from bufferlab.engines.leader import Listener, batches
from bufferlab.engines.oracle.engine import OracleXE
from bufferlab.engines.tally import Tally

ENGINE = OracleXE("sarge")
GUEST_FILES = RESOURCES / "workload/engines/oracle-xe"
REPLAYER = RESOURCES / "workload/replayer"
STAND_INS = Path(__file__).parent / "stand_ins"
GNU89 = ["gcc", "-std=gnu89", "-Wall", "-W", "-Wdeclaration-after-statement", "-Werror", "-O2"]


@pytest.fixture(scope="module")
def replayer(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The real replayer and driver, as gnu89, against the stand-in oci.h and library."""
    program = tmp_path_factory.mktemp("oracle") / "replay"
    sources = [path for path in REPLAYER.glob("*.c") if path.stem != "as_user"]
    sources += [GUEST_FILES / "driver.c", "-lm"]
    flags = ["-Wno-unused-parameter", f"-I{REPLAYER}", f"-I{STAND_INS}"]
    subprocess.run([*GNU89, *flags, "-o", program, *sources, STAND_INS / "oci.c"], check=True)
    return program


def replay(program: Path, table: str, *flags: str) -> tuple[Listener, Tally, str]:
    """Two clients, of which only the second runs a statement on the table."""
    script = (
        f"counters\t{ENGINE.counter_queries[0]}\nstatement 0\tSELECT $1 FROM dual\n"
        f"statement 1\tINSERT INTO {table} VALUES ($1)\n"
    )
    lines = [(n % 2, f"{n} 1 0 {n % 2}\t{7 + n % 2}\n".encode()) for n in range(6)]
    (batch,) = batches([*lines, (0, b".\n"), (1, b".\n")], 1000)
    listener = Listener((tally := Tally()).take, lambda *_: None, bytearray())
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([program, "-c", "2", *flags], bufsize=0, **pipes) as process:
        feeding = iter([b"feed %d\n%b" % (len(batch), batch), b"fed\n"])
        process.stdin.write(f"script {len(script)}\n{script}".encode())
        for line in iter(lambda: process.stdout.read(65536), b""):
            was_done = listener.seconds
            listener.hear(line)
            if listener.wants_more:
                process.stdin.write(next(feeding))
            process.stdin.write(b"go\n" * listener.is_ready)
            if listener.seconds != was_done:
                process.stdin.write(b"release\n")
            listener.wants_more = listener.is_ready = False
        return listener, tally, process.stderr.read().decode()


def test_the_driver_is_gnu89_against_a_stand_in_header() -> None:
    flags = ["-fsyntax-only", f"-I{REPLAYER}", f"-I{STAND_INS}"]
    result = subprocess.run([*GNU89, *flags, GUEST_FILES / "driver.c"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("flags", [(), ("-r",), ("-a",)])
def test_a_forked_stand_in_server_does_not_hang_the_replayer(
    replayer: Path, flags: tuple[str, ...]
) -> None:
    listener, tally, said = replay(replayer, "payment", *flags)
    assert (tally.transactions, said) == (6, "")
    first, last = map(ENGINE.step_counters, listener.counters)
    assert {name: last[name] - first[name] for name in last} == {
        "db_logical_reads": 200,
        "db_physical_reads": 100,
    }


def test_a_stand_in_error_ends_the_replay(replayer: Path) -> None:
    listener, _, said = replay(replayer, "absent")
    assert listener.seconds is None and "INSERT INTO absent VALUES (8): ORA-00942" in said


def test_our_libaio_serves_a_program_linked_against_a_stand_in(tmp_path: Path) -> None:
    """The stand-in has libaio's two symbol versions, which the program then asks for."""
    files = {
        "old.c": "int io_submit(void) { return 1; }\nint io_destroy(void) { return 1; }\n",
        "old.map": "LIBAIO_0.1 { io_submit; };\nLIBAIO_0.4 { io_destroy; } LIBAIO_0.1;\n",
        "main.c": "int io_submit(), io_destroy();\n"
        "int main(void) { return !(io_submit(0L, 0L, 0L) < 0 && io_destroy(0L) < 0); }\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    shared = [*GNU89, "-shared", "-fPIC", "-Wl,-soname,libaio.so.1", "-o", "libaio.so.1"]
    for command in (
        [*shared, "old.c", "-Wl,--version-script,old.map"],
        [*GNU89, "-o", "main", "main.c", "libaio.so.1", "-Wl,-z,now"],
        [*shared, f"{GUEST_FILES}/aio.c", f"-Wl,--version-script,{GUEST_FILES}/aio.map"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    result = subprocess.run(
        [tmp_path / "main"], env={"LD_LIBRARY_PATH": str(tmp_path)}, capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_our_times_is_never_negative_over_a_stand_in_clock(tmp_path: Path) -> None:
    """The stand-in is libc's syscall(), from the boot of a 32-bit Linux 6.1 at 100 Hz."""
    (tmp_path / "main.c").write_text(
        "#include <errno.h>\n#include <sys/times.h>\nstatic long now;\n"
        "long syscall(long number, ...) {\n"
        "  (void)number;\n"
        "  if (now < -4095 || now >= 0) return now;\n"
        "  errno = -now;\n  return -1;\n}\n"
        "int main(void) {\n  struct tms usage;\n  errno = 0;\n"
        "  for (now = -30000; now < 30000; now++)\n"
        "    if (times(&usage) != now + 30000 || errno) return 1;\n"
        "  return 0;\n}\n"
    )
    command = [*GNU89, "-o", "main", "main.c", f"{GUEST_FILES}/times.c"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0

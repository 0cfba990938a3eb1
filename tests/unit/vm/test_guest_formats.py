"""What the host parses of a guest. The 2.4 samples are stand-ins, written in 2.4's formats."""

import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.base.errors import EmulatorLost, GuestLost, LabError
from bufferlab.model.parts import KERNELS
from bufferlab.vm import procfs
from bufferlab.vm.console import find_fault, lack_of_memory
from bufferlab.vm.copy import extract_safely
from bufferlab.vm.protocol import FRAME_MAX, Frame, FrameDecoder
from bufferlab.vm.tuning import bdflush_sysctls

FRAMES = st.builds(
    Frame, st.sampled_from(["ok", "out", "err", "data"]), st.binary(max_size=FRAME_MAX // 16)
)


@given(st.lists(FRAMES), st.integers(1, 100))
def test_frames_survive_any_cut(frames, piece):
    wire, decoder = b"".join(frame.encode() for frame in frames), FrameDecoder()
    pieces = (wire[at : at + piece] for at in range(0, len(wire), piece))
    assert [frame for each in pieces for frame in decoder.feed(each)] == frames


@given(st.binary() | st.from_regex(rb"(out [0-9]{1,5}\n.{0,9})+", fullmatch=True))
def test_noise_is_frames_or_a_lost_guest(noise):
    try:
        frames = FrameDecoder().feed(noise)
    except GuestLost as error:
        assert "garbled" in error.cause
    else:
        assert sum(len(frame.encode()) for frame in frames) <= len(noise)


def test_counters_are_64_bit_and_may_gain_fields():
    line = f"8:65 getblk_hits={2**63} getblk_misses=1 page_hits=2 page_misses=3 later=4\n"
    assert procfs.parse_bufferlab(line)["8:65"]["getblk_hits"] == 2**63
    with pytest.raises(LabError, match="/proc/bufferlab"):
        procfs.parse_bufferlab("")


def test_activity_on_a_stand_in_for_2_4():
    stat = (
        "cpu  100 5 20 900\ncpu0 50 5 10 450\npage 4000 300\nswap 12 34\nintr 9 9 0\n"
        "disk_io: (8,0):(10,8,64,2,16) \nctxt 777\nbtime 1010534400\n"
    )
    assert procfs.parse_activity(stat, "") == {
        "swap_in_pages": 12,
        "swap_out_pages": 34,
        "context_switches": 777,
        "cpu_busy_ticks": 125,
        "cpu_idle_ticks": 900,
    }


def test_memory_on_a_stand_in_for_2_4():
    meminfo = (
        "        total:    used:    free:  shared: buffers:  cached:\n"
        "Mem:  794624000 40960000 753664000        0  1024000 20480000\n"
        "Swap: 1610604544  4096000 1606508544\n"
        "MemTotal:       776000 kB\nMemFree:        736000 kB\nBuffers:          1000 kB\n"
        "Cached:          20000 kB\nSwapTotal:     1572856 kB\nSwapFree:      1568856 kB\n"
    )
    assert procfs.memory_levels(meminfo) == {
        "mem_free_kb": 736000,
        "buffers_kb": 1000,
        "cached_kb": 20000,
        "swap_used_kb": 4000,
    }


def test_bdflush_on_a_stand_in_for_2_4_changes_only_its_own_fields():
    current = "30\t500\t0\t0\t500\t3000\t60\t20\t0\n"
    wanted = {"ndirty": "1200", "age_buffer": "5000"}
    assert bdflush_sysctls(KERNELS["2.4"], wanted, current) == {
        "vm.bdflush": "30 1200 0 0 500 5000 60 20 0"
    }


def test_a_scsi_stall_is_a_fault(tmp_path):
    log = tmp_path / "console.log"
    log.write_text("sym0: SCSI BUS has been reset.\n")
    assert find_fault(log) is None
    log.write_text("sd 3:0:0:0: [sdd] tag#0 ABORT operation started\n")
    assert "SCSI command was aborted" in find_fault(log).cause


def test_an_archive_from_a_guest_writes_only_what_was_asked_for(tmp_path):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        link = tarfile.TarInfo("wanted/link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        tar.addfile(link)
        hard = tarfile.TarInfo("wanted/hard")
        hard.type, hard.linkname = tarfile.LNKTYPE, "wanted/link/secret"
        tar.addfile(hard)
        for name in ("../up", f"{tmp_path}/absolute", "wanted/link/x", "beside", "wanted/ok"):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    extract_safely(archive.getvalue(), tmp_path / "out", "wanted")
    written = {
        str(path.relative_to(tmp_path))
        for path in tmp_path.rglob("*")
        if path.is_file() and "link" not in path.parts
    }
    assert written == {"out/wanted/ok"}
    assert (tmp_path / "out/wanted/link").readlink() == tmp_path


@pytest.mark.parametrize(
    ("error", "console", "counts"),
    [
        (LabError("x"), "Out of memory: Killed process 7 (mariadbd)", True),
        (LabError("x", log_tail="dd: out of memory"), "__vm_enough_memory: pid: 7", True),
        (LabError("x", log_tail="echo out of memory"), "", False),
        (EmulatorLost("QEMU was killed", log_tail="out of memory"), "Out of memory: Kill", False),
    ],
)
def test_only_the_guests_own_lack_of_memory_counts(tmp_path, error, console, counts):
    (tmp_path / "log").write_text(console)
    assert bool(lack_of_memory(error, tmp_path / "log")) == counts

"""The emulator computes what a real CPU does, and its speed-ups change no digit."""

import subprocess

import pytest
from guests import COMPILING, PROGRAMS, SWAPPING, compiled_for, figures
from helpers import bufferlab

from bufferlab.base.errors import BadInput
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.vm.qemu import SPEED_UPS, WITHOUT

RUNNING = "chmod +x self_checks; ./self_checks /data1 strict"
HUGE_PAGES = {"vm.nr_hugepages": 4}
MACHINES = pytest.mark.parametrize("profile", ["default", "modern"])


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    subprocess.run(["gcc", *COMPILING(folder, PROGRAMS, "self_checks").split()], check=True)
    said = subprocess.check_output([folder / "self_checks", folder], text=True)
    assert "failed" not in said and len(said.splitlines()) == 10, said
    return said


@MACHINES
@pytest.mark.parametrize(
    "values", [{"ram": "5G", "cpu_speed": "1000 mips"}, {"ram": "128M"}], ids=["5G", "swapping"]
)
def test_self_checking_programs_print_what_they_do_on_the_host(native, profile, values, tmp_path):
    """Linux hands out the highest memory first, so with 5G they run above 4G."""
    lab = Lab(load_profile(profile))
    values = values | {
        "files": [compiled_for(lab.profile, "self_checks", tmp_path)],
        "sysctl": HUGE_PAGES,
    }
    found = figures(lab, command=RUNNING, disk_speed="nvme", **values)
    assert found["output"] == native, found["stderr"]
    assert (found["results"]["swap_in_pages"] > 0) == (values["ram"] == "128M")


@pytest.mark.slow
def test_they_catch_a_bulk_copy_that_drops_the_high_half_of_its_addresses(native, copy, tmp_path):
    (patch,) = copy.files.glob("images/emulator/*-copy-and-fill-strings-*.patch")
    sound, program = (
        patch.read_text(),
        compiled_for(load_profile("modern"), "self_checks", tmp_path),
    )
    patch.write_text(sound.replace("? UINT64_MAX : UINT32_MAX", "? UINT32_MAX : UINT32_MAX"))
    try:
        settings = "--set=cpu_speed=1000 mips", f"--set=files={program}"
        script = "sh", "-c", RUNNING.removesuffix(" strict")
        done = bufferlab("exec", "--profile=modern", *settings, "--", *script, env=copy.env)
    finally:
        patch.write_text(sound)
    wrong = set(done.stdout.splitlines()) - set(native.splitlines())
    assert "far_addresses" in {line.split()[0] for line in wrong}, done.stderr


@MACHINES
@pytest.mark.parametrize("swaps", [False, True], ids=["modelled", "swapping"])
def test_the_speed_ups_change_no_digit(profile, swaps, monkeypatch):
    """Keeping each address space's TLB decides when accessed bits are set, which reclaim reads."""
    lab = Lab(load_profile(profile))
    cached = {"dataset": "tiny", "cache": "16M", "clients": 4, "disk_speed": "nvme"}
    values = SWAPPING if swaps else cached | {"transactions": 46, "warmup_seconds": 0}
    fast = figures(lab, **values)
    monkeypatch.setenv(WITHOUT, ",".join(x for x in SPEED_UPS if not (swaps and x == "spaces")))
    assert figures(lab, **values) == fast


def test_an_unknown_speed_up_is_named(lab, monkeypatch):
    monkeypatch.setenv(WITHOUT, "link")
    with pytest.raises(BadInput, match="links"):
        figures(lab, command="true")

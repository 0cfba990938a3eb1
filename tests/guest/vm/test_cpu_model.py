"""The model of a CPU's caches and TLB, in real guests."""

from dataclasses import dataclass

import pytest
from guests import compiled_for, figures

from bufferlab.base.paths import RESOURCES
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile

STEPS = 1_000_000


@dataclass
class Walker:
    lab: Lab
    program: str

    def __call__(self, *words, **values):
        """Gives the counts for each step, less those of setting up."""
        idle, busy = (
            figures(
                self.lab,
                command=f"chmod +x walk; ./walk {steps} {' '.join(map(str, words))}",
                files=[self.program],
                sysctl={"vm.nr_hugepages": 64},
                **{"cpus": 1, "disk_speed": "nvme", **values},
            )["results"]
            for steps in (STEPS, 2 * STEPS)
        )
        numbers = (x for x in busy if all(isinstance(y.get(x), int | float) for y in (idle, busy)))
        return {name: (busy[name] - idle[name]) / STEPS for name in numbers}


@pytest.fixture(scope="module", params=["default", "modern"])
def walk(request, tmp_path_factory):
    lab = Lab(load_profile(request.param))
    return Walker(lab, compiled_for(lab.profile, "walk", tmp_path_factory.mktemp("walk")))


def test_data_cost_by_how_far_they_lie_and_huge_pages_spare_the_tlb(walk):
    cpu = walk.lab.settings({}).cpu_model
    near, far, huge = walk("random", 64), walk("random", 131072), walk("random", 131072, "huge")
    assert near["l2_misses"] < 0.01 and 0.9 < huge["l2_misses"] < 1.1
    assert far["tlb_misses"] > 0.8 and huge["tlb_misses"] < far["tlb_misses"] / 4
    assert far["cpu_cycles"] > huge["cpu_cycles"] > 5 * near["cpu_cycles"]
    assert far["seconds"] * cpu.mhz * 1e6 == pytest.approx(far["cpu_cycles"], rel=0.02)
    assert far["instructions"] == pytest.approx(near["instructions"], rel=0.1)


def test_code_that_outgrows_l1_misses_once_for_each_line_but_not_in_a_larger_cpu(walk, tmp_path):
    text = (RESOURCES / f"images/cpus/{walk.lab.settings({}).cpu}.toml").read_text()
    (larger := tmp_path / "larger.toml").write_text(text.replace("l1i_kb = ", "l1i_kb = 256 # "))
    assert walk("code", 128)["l1i_misses"] == pytest.approx(1, abs=0.05)
    assert walk("code", 128, cpu=str(larger))["l1i_misses"] < 0.01


def test_a_flat_speed_has_no_such_columns(lab):
    found = figures(lab, command="true", cpu_speed="500 mips")["results"]
    assert found["instructions"] and not found.keys() & {"cpu_cycles", "tlb_misses", "l2_misses"}

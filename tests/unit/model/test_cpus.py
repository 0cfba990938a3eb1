"""The setting `cpu`, its files, and what `compare` makes of the model's counts."""

import pytest
from records import stored

from bufferlab.base.paths import RESOURCES
from bufferlab.inputs.settings import read_settings
from bufferlab.model.profile import load_profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import settings_from
from bufferlab.report.comparison.formats import as_text
from bufferlab.report.comparison.runs import compare_runs

XEON = (RESOURCES / "images/cpus/p3-xeon.toml").read_text()


def cell(profile="default", **values):
    return read_settings(load_profile(profile).defaults | values)


def test_each_machine_has_its_cpu_unless_the_time_is_flat_or_the_hosts():
    assert [cell(x).cpu for x in ("default", "2002", "modern")] == ["p3-xeon", "p3-xeon", "zen5"]
    assert cell(cpu_speed="160 mips").cpu_model is None is cell(clock="host").cpu_model
    assert cell("modern", cpu="P3_Xeon").mips == 550


def test_a_file_is_kept_in_the_settings(tmp_path):
    (file := tmp_path / "mine.toml").write_text(XEON.replace("mhz = 550", "MHz = 700"))
    written = cell(cpu=str(file)).written()
    file.unlink()
    assert settings_from(written).cpu_model.mhz == 700


@pytest.mark.parametrize(
    ("values", "text", "said"),
    [
        ({"cpu": "p3-xeon", "cpu_speed": "100 mips"}, "", "remove one"),
        ({"cpu": "p3-xeon", "clock": "host"}, "", "as fast as the host"),
        ({"cpu": "p4"}, "", "p3-xeon"),
        ({}, XEON.replace("l2_kb", "l2_kib"), "l2_kb"),
        ({}, XEON.replace("mhz = 550", ""), "mhz"),
        ({}, XEON.replace("l1i_kb = 16", "l1i_kb = true"), "not a number"),
        ({}, XEON.replace("switch_cycles = 500", "switch_cycles = nan"), "switch_cycles"),
    ],
)
def test_a_bad_one_is_refused_by_name(tmp_path, values, text, said):
    (file := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SettingError, match=said):
        cell(**(values or {"cpu": str(file)}))


def test_compare_sets_instructions_beside_cycles_and_names_the_stall_that_grew(tmp_path):
    def run(name, walks):
        def counts(_, number):
            done = {"transactions": 100, "instructions": 10**6 + number, "l1i_misses": 900 + number}
            return done | {"tlb_misses": walks + number, "cpu_cycles": 10**6 + 32 * walks}

        return stored(tmp_path / name, "repetitions = 5", counts)

    said = as_text(compare_runs(run("a", 0), run("b", 1000)))
    assert "+3.2% cycles and +0.0% instructions" in said and "cycles: TLB misses (+3.2%)." in said

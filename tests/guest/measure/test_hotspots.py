"""`hotspots`, and the gate, on runs of real guests."""

import json
import re
import shutil
from collections import Counter

import pytest
from helpers import bufferlab, read_rows
from playwright.sync_api import expect, sync_playwright

from bufferlab.image.folding import folded
from bufferlab.lab.lab import Lab
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile


def by_stack(text):
    lines = (line.split(" ") for line in text.splitlines())
    return Counter({tuple(stack.split(";")): int(count) for stack, count in lines})


@pytest.mark.parametrize("profile", ["default", "modern"])
def test_samples_change_no_figure_and_name_the_kernels_and_the_engines_functions(profile):
    lab = Lab(load_profile(profile))
    values = {
        "dataset": "tiny",
        "cache": "8M",
        "clients": 4,
        "transactions": 92,
        "warmup_seconds": 0,
    }
    plain, sampled = (
        measure(lab.image(x), lab.dataset(x), x, seed=1, repetition=1)
        for x in (lab.settings(values | {"hotspots": wanted}) for wanted in (False, True))
    )
    assert plain["results"] | {"wall_seconds": 0} == sampled["results"] | {"wall_seconds": 0}
    assert plain["statements"] == sampled["statements"]
    counts, times = map(by_stack, folded(sampled["samples"], lab.image())[:2])
    assert counts.total() == pytest.approx(plain["results"]["instructions"], rel=0.01)
    names = {(binary, function) for _, binary, function in counts}
    assert {("mariadbd", "MYSQLparse"), ("kernel", "__schedule")} <= names
    assert any(binary == "libc.so.6" and "malloc" in function for binary, function in names)
    assert (
        sum(n for (_, binary, _), n in counts.items() if binary == "[no-file]")
        < counts.total() / 50
    )
    assert ("replay", "kernel") in {stack[:2] for stack in counts}

    # Whole stacks, from the engine into the kernel, on a CPU and off it.
    parsing = [stack for stack in times if "MYSQLparse" in stack]
    assert parsing and all("dispatch_command" in stack for stack in parsing)
    reading = {x: n for x, n in times.items() if x[-1] == "[waiting_for_the_data_disk]"}
    assert sum(reading.values()) == pytest.approx(plain["results"]["wait_data_us"], rel=0.05)
    assert {"dispatch_command", "__schedule_[k]"} <= set(max(reading, key=reading.get))
    running = sum(n for stack, n in times.items() if not re.match(r"\[(wait|sleep)", stack[-1]))
    assert running == pytest.approx(plain["results"]["cpu_busy_us"], rel=0.02)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, count in (("a", 2000), ("b", 2200)):
        (folder / f"{name}.toml").write_text(
            f'repetitions = 3\n[fixed]\nhotspots = true\ndisk_speed = "nvme"\n'
            f'command = "dd if=/dev/zero of=/dev/null bs=64k count={count}"'
        )
        result = bufferlab("run", f"{name}.toml", "--out", name, cwd=folder)
        assert result.returncode == 0, result.stderr
    return folder


def test_the_gate_passes_the_same_run_and_fails_a_slower_one_with_what_grew(runs):
    assert "Where the instructions went" in (runs / "a/report.html").read_text()
    assert read_rows(runs / "a")[0]["hotspots"] == "true"
    assert bufferlab("compare", "a", "a", "--fail-on=2%", cwd=runs).returncode == 0
    result = bufferlab("compare", "a", "b", "--fail-on=2%", "--format=json", cwd=runs)
    found = json.loads(result.stdout)
    assert result.returncode == 3 and found["set_up_differently"] == ["command"]
    assert found["grown"][0]["binary"] == "kernel"
    assert found["grown"][0]["function"] == "clear_user" and found["grown"][0]["is_shown"]


@pytest.mark.parametrize("name", ["a/report.html", "difference.html"])
def test_a_flame_graph_is_searched_and_zoomed_in_a_browser_with_no_network(runs, name):
    (runs / "difference.html").write_text(
        bufferlab("compare", "a", "b", "--format=html", cwd=runs).stdout
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, troubles = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("requestfailed", lambda request: troubles.append(request))
        page.goto((runs / name).as_uri())
        page.get_by_label("Find a function").fill("CLEAR_user")
        expect(page.locator("output")).to_have_text(re.compile(r"^[5-9]\d\.\d% of the time"))
        room, drawn = (page.locator(x).first.bounding_box() for x in (".graph", ".main-svg"))
        assert drawn == pytest.approx(room, abs=1)
        bars = page.locator(".slice")
        bars.filter(has_text="read_zero").first.click()
        expect(bars.filter(has_text="vfs_read")).to_have_count(0)
        expect(bars.filter(has_text="clear_user").first).to_be_visible()
    assert not troubles

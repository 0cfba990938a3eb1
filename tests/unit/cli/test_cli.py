import subprocess

import pytest
from helpers import CHECKOUT, bufferlab

from bufferlab.lab.verified import caution
from bufferlab.model.profile import load_profile


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "cache-sise"], "did you mean 'cache-size'"),
        (["run", "absent.toml"], "no such file"),
        (["build", "--profile", "defualt"], "did you mean 'default'"),
        (["build", "--kernel", "2.4"], "mariadb cannot run on Linux 2.4"),
        (["build", "--profile", "2002"], "ORACLE_XE_INSTALLER"),
        (["run", "cache-size", "--profile", "2002"], "ORACLE_XE_INSTALLER"),
        (["export", "--profile", "2002", "folder"], "licence"),
        (["exec", "--set", "cache=64", "true"], "no unit"),
        (["exec", "--set", "cache", "true"], "KEY=VALUE"),
        (["exec", "--set", "disk_speed.x=1", "true"], "not a table"),
        (["exec", "--set", "clock=virtual", "--set", "disk_speed=host", "true"], "needs the host"),
        (
            ["exec", "--set", "files=absent", "--set", "files=/bin/sh", "true"],
            "absent: no such",
        ),
        (["exec", "--dataset", "none", "--set", "scale=1", "true"], "--dataset is none"),
        (["bench", "--trace", "absent"], "no such file"),
        (["bench", "--profile", "modern", "release"], "release is of the default profile"),
        (["run", "cache-size", "--jobs", "0"], "--jobs"),
        (["exec"], "Missing argument"),
        (["report", "."], "not a run's folder"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_exits_2_before_any_download(arguments, words, home, tmp_path):
    result = bufferlab(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr and "Traceback" not in result.stderr
    assert not (home / "downloads").exists()


def test_an_unreachable_download_stops_the_build_before_any_stage(home):
    result = bufferlab("build", "--kernel", "2.4", "--engine", "postgres")
    assert result.returncode == 1
    assert "UNTESTED" in result.stderr and "BUFFERLAB_DOWNLOADS" in result.stderr
    assert not (home / "stages").exists()


def test_a_missing_tool_is_named_with_its_package(tmp_path):
    result = bufferlab("doctor", env={"PATH": str(tmp_path)})
    assert result.returncode == 1
    assert "bwrap is missing: sudo apt-get install bubblewrap" in result.stdout


def test_completion_offers_experiments():
    assert "_BUFFERLAB_COMPLETE" in bufferlab("completion", "bash").stdout
    typed = {
        "_BUFFERLAB_COMPLETE": "bash_complete",
        "COMP_WORDS": "bufferlab run cac",
        "COMP_CWORD": "2",
    }
    assert "cache-size" in bufferlab(env=typed).stdout


def test_an_overridden_part_gets_its_own_folder():
    assert load_profile(engine=" MariaDB").name == "default"
    assert load_profile(engine="postgres").name == "default+postgres"


def test_only_parts_that_the_project_never_ran_are_called_untested():
    profile = load_profile(system="buildroot")
    assert caution(list(profile.parts), profile).endswith("this project: system buildroot.")
    assert caution(list(load_profile().parts), load_profile()) == ""


def test_make_passes_any_file_name_as_it_is(tmp_path):
    name = 'it\'s $HOME; `x` "é".toml'
    recorder = tmp_path / "recorder"
    recorder.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    recorder.chmod(0o755)
    command = [
        "make",
        "-s",
        "-o",
        "host",
        "run-experiment",
        f"LAB={recorder}",
        f"EXPERIMENT={name}",
    ]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == name


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_is_no_crash(closed):
    result = bufferlab("list", prefix=["sh", "-c", f'exec "$@" {closed}', "sh"])
    assert (result.returncode, result.stderr) == (0, "")


def test_ctrl_c_during_the_imports_is_no_crash(tmp_path):
    (tmp_path / "click.py").write_text("raise KeyboardInterrupt")
    result = bufferlab("list", env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 130 and "Traceback" not in result.stderr

"""The settings `clock`, `cpu_speed` and `disk_speed`, as an experiment file gives them."""

import pytest
from helpers import CHECKOUT

from bufferlab.base.errors import BadInput
from bufferlab.lab.checking import load_experiment
from bufferlab.model.drive import shipped_drive
from bufferlab.model.experiment import Experiment
from bufferlab.model.profile import load_profile

ATLAS = (CHECKOUT / "images/drives/atlas.toml").read_text()
MINE = '[fixed]\ndisk_speed = "my drive.toml"'


@pytest.fixture
def load(tmp_path):
    def load(text, profile="default", drive=ATLAS):
        (tmp_path / "my drive.toml").write_text(drive, "utf-8-sig", newline="\r\n")
        (tmp_path / "mine.toml").write_text(f'title = "t"\n{text}')
        return load_experiment(tmp_path / "mine.toml", load_profile(profile))

    return load


@pytest.mark.parametrize(
    ("text", "profile", "clock"),
    [
        ("", "default", "virtual"),
        ('disk_speed = " Host"', "default", "host"),
        ('accelerator = "kvm"', "default", "host"),
        ("", "2002", "virtual"),
    ],
)
def test_the_clock_follows_from_the_rest(load, text, profile, clock):
    assert load(f"[fixed]\n{text}", profile).cells[0].settings.clock == clock


@pytest.mark.parametrize(
    ("text", "profile", "speed"),
    [
        ("", "default", None),
        ("", "modern", None),
        ('cpu_speed = " 500MIPS "', "modern", "500 mips"),
        ('disk_speed = "host"', "default", None),
    ],
)
def test_a_cpu_has_a_flat_speed_only_if_given_one(load, text, profile, speed):
    experiment = load(f"[fixed]\n{text}", profile)
    assert experiment.cells[0].settings.cpu_speed == speed
    assert Experiment.from_stored(experiment.stored()).cells[0].settings.cpu_speed == speed


def test_a_clock_that_only_follows_does_not_rename_a_cell(load):
    def names(text):
        return [cell.name for cell in load(text).cells]

    speeds = names('[sweep]\ndisk_speed = ["host", "period", "my drive.toml"]')
    assert speeds == ["disk_speed=host", "disk_speed=period", "disk_speed=my drive.toml"]
    assert names('[[cell]]\nclock = "host"\n[[cell]]') == ["clock=host", "clock=virtual"]


@pytest.mark.parametrize(
    ("text", "profile", "words"),
    [
        ('clock = "virtual"\ndisk_speed = "host"', "default", "fixed.clock: disk_speed"),
        ('clock = "virtual"\naccelerator = "kvm"', "default", "fixed.clock: accelerator"),
        ('clock = "host"\ncpu_speed = "160 mips"', "default", "fixed.cpu_speed: on the host's"),
        ("cpu_speed = 500", "default", 'not a speed like "500 mips"'),
        ('cpu_speed = "3 GHz"', "default", 'not a speed like "500 mips"'),
        ('cpu_speed = "1.000 mips"', "default", "could mean thousands"),
        ('cpu_speed = "0 mips"', "default", "from 10 to 100000"),
        ('disk_speed = "cheeta"', "default", "did you mean 'cheetah'"),
        ('disk_speed = "absent.toml"', "default", "fixed.disk_speed: .*cannot be read"),
        ("drive.rpm = 5400", "default", "name a file in disk_speed"),
    ],
)
def test_what_cannot_be_is_refused(load, text, profile, words):
    with pytest.raises(BadInput, match=words):
        load(f"[fixed]\n{text}", profile)


def test_a_drive_files_content_is_part_of_the_experiment_and_is_stored(load, tmp_path):
    other, mine = load(MINE, drive=ATLAS.replace("10025", "7200")), load(MINE)
    (tmp_path / "my drive.toml").unlink()
    again = Experiment.from_stored(mine.stored())
    assert again.cells[0].settings.drive_model == shipped_drive("atlas")
    assert again.identity == mine.identity != other.identity


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rpm =", "rmp =", "did you mean 'rpm'"),
        ("cache_segments = 10", "cache_segments = true", "cache_segments: true is not a number"),
        ("rpm = 10025", "", "needs rpm too"),
        ("rpm = 10025", "rpm = 10.025", "rpm: "),
        ("rpm = 10025", "rpm = 10025\nRPM = 7200", "twice"),
        ("mean_seek_ms = 5.6", "mean_seek_ms = 10", "mean_seek_ms must be"),
    ],
)
def test_a_bad_drive_file_is_refused_by_its_key(load, old, new, words):
    with pytest.raises(BadInput, match=f"my drive.toml: .*{words}"):
        load(MINE, drive=ATLAS.replace(old, new))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[sweep]\ncpus = [1, 2]", ""),
        ('[fixed]\ncpu_speed = "160 mips"\n[sweep]\nhuge_pages = [false, true]', "leave cpu_speed"),
        ('[fixed]\ndisk_speed = "nvme"\ncontroller = "lsi"', 'set controller = "virtio-scsi"'),
        ('[fixed]\nclock = "host"\n[sweep]\ncpus = [1, 2]', ""),
        ('[fixed]\ndisk_speed = "ssd"\ncontroller = "virtio-scsi"', ""),
    ],
)
def test_a_question_that_the_set_up_cannot_answer_is_warned_of(load, capsys, text, words):
    load(text)
    said = capsys.readouterr().err
    assert words in said and bool(said) == bool(words)

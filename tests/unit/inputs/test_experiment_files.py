import json

import pytest
from helpers import MODERN_EXPERIMENTS, bufferlab
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.campaign.listing import describe
from bufferlab.inputs.experiment_file import CELLS_MAX
from bufferlab.inputs.sources import shipped
from bufferlab.lab.checking import load_experiment
from bufferlab.model.experiment import Experiment
from bufferlab.model.profile import load_profile
from bufferlab.model.settings import Settings

CLEAN = """title = "Größe ≠ speed"
seed = 1
repetitions = 3
[fixed]
dataset = "large"
transactions = 500
[sweep]
cache = ["64M", "256M"]
clients = [1, 4]
"""
CLAIM = '[[claim]]\nid = "X"\nsource = "y"\nsays = "z"\n'
UNTIDY = """" Title " = "  Größe ≠  speed "
Repetitions = "3"
[SWEEP]
Clients = [1.0, " 4"]
CACHE = ["64 mb", "0.25GiB"]
[Fixed]
dataset = " Large "
Disk-Speed = "PERIOD"
"""


@pytest.fixture
def load(tmp_path):
    def load(content, profile="default"):
        path = tmp_path / "my experiment.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_experiment(path, load_profile(profile))

    return load


def test_cells_are_the_product_and_run_in_rounds(load):
    order = [(each.number, each.cell.name) for each in load(CLEAN).in_rounds()]
    assert len(order) == 12
    assert order[:5] == [
        (1, "cache=64M clients=1"),
        (1, "cache=64M clients=4"),
        (1, "cache=256M clients=1"),
        (1, "cache=256M clients=4"),
        (2, "cache=64M clients=1"),
    ]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        UNTIDY,
    ],
    ids=["bom", "crlf", "cr", "utf-16", "utf-16-be", "untidy"],
)
def test_a_variant_means_what_the_clean_file_means(load, variant):
    assert describe(load(variant)) == describe(load(CLEAN))
    assert load(variant).identity == load(CLEAN).identity


def test_utf_16_with_no_mark_is_named_and_not_guessed(load):
    with pytest.raises(BadInput, match="UTF-16 text with no byte order mark"):
        load('title = "Plain"'.encode("utf-16-le"))


def test_a_ladder_accumulates_and_a_list_does_not(load):
    text = (
        '[[X]]\nname = "a"\ncache = "64M"\nsysctl.vm.swappiness = 1\n[[X]]\nname = "b"\ncpus = 1\n'
    )
    step, cell = (load(text.replace("X", kind)).cells[1].settings for kind in ("step", "cell"))
    assert (step.cache, step.cpus, step.sysctl) == (64 * MIB, 1, (("vm.swappiness", "1"),))
    assert (cell.cache, cell.cpus, cell.sysctl) == (256 * MIB, 1, ())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[fixed]\ncahce = "64M"', "fixed.cahce: .*did you mean 'cache'"),
        ("repetitons = 2", "did you mean 'repetitions'"),
        ("[fixed]\ncache = 256", "fixed.cache: .*no unit"),
        ('[sweep]\ncache = ["64M", "3G"]', "sweep.cache: .*32-bit"),
        ('[sweep]\ncache = ["256M", "0.25G"]', "two cells"),
        ('[sweep]\ncache = "64M"', "sweep.cache: .*list"),
        ("[sweep]\ncache = []", "one or more"),
        ('[fixed]\ncache = "8M"\n[sweep]\ncache = ["64M"]', "also set"),
        ('[fixed]\ncache = "8M"\nCache = "16M"', "given twice"),
        ("[fixed]\nclients = 0", "fixed.clients: .*1 to 100"),
        ("[fixed]\nclients = true", "fixed.clients"),
        ("[fixed]\nclients = 1.5", "whole number"),
        ("[fixed]\ntransactions = 5\nseconds = 5", "not both"),
        ('[fixed]\ndataset = "larg"', "did you mean 'large'"),
        ('[fixed]\nmix = "1:1"', "five weights"),
        ("[fixed]\nseed = 2", "top of the file"),
        ('cache = "64M"', "belongs under"),
        ("[fixed]\nbdflush.ndirty = 9", "no counterpart"),
        ('[fixed]\nsysctl."../x" = 1', "fixed.sysctl"),
        ('[fixed]\nsysfs."../proc/x" = 1', "fixed.sysfs"),
        ('[fixed]\ncmdline = "quiet init=/bin/sh"', "depends on its own init"),
        ('[fixed]\noptions.x = "a\\nb"', "one short line"),
        ('[fixed]\nkeep_cache = "64M"', "does not have this setting"),
        ('[fixed]\nengine = "postgres"\nio = "direct"', "no direct I/O"),
        ('[fixed]\noptions.innodb_log_file_size = "8M"', "belongs to the setting log_file"),
        ("[fixed]\nbdflush.nfract_sync = 9\nsysctl.vm.dirty_ratio = 8", "also set by bdflush"),
        ('[fixed]\nkernel_variant = "monolitic"', "did you mean 'monolithic'"),
        ('[fixed]\nkernel_variant = "../6.1"', "fixed.kernel_variant"),
        ('[fixed]\nhuge_pages = true\ncache = "768M"', "cannot be swapped"),
        ('[fixed]\nfilesystem = "raw"\nio = "buffered"', "leave io out"),
        ('[fixed]\noptions.default_storage_engine = "MyISAM"', "belongs to the setting tables"),
        ('[fixed]\ntables = "myisam"\noptions.innodb_buffer_pool_size = "64M"', "setting cache"),
        ('[fixed]\nfilesystem = "raw"\nengine = "postgres"', "cannot use a raw partition"),
        ('[fixed]\nfilesystem = "raw"\ntables = "myisam"', "cannot use a raw partition"),
        ('[fixed]\ncommand = "true"\nclients = 4', "fixed.clients: a command replaces"),
        ("[fixed]\nenvironment.a = 1", "none is given"),
        ('[fixed]\ncommand = "true"\nenvironment."a;b" = 1', "fixed.environment"),
        ('[fixed]\ndataset = "tiny"\nload_rows = 200000', "has only 100000"),
        ('precision = "5%"', "together"),
        ("precision = 5\nmax_repetitions = 9", 'like "5%"'),
        ('precision = "5%"\nmax_repetitions = 2', "from 3 to"),
        ("# nothing", "is empty"),
        ('[fixed]\ncommand = " "', "fixed.command: it is blank"),
        ("[fixed]\nseconds = 9\n[sweep]\ntransactions = [1, 2]", "seconds gives the length too"),
        ('[fixed]\ntransactions = "10.000"', "could mean thousands"),
        ("[fixed]\ntransactions = 10.000", "could mean thousands"),
        ('[fixed]\nfilesystem = "EXT3"', "one of ext3-journal, ext3-ordered"),
        ('[fixed]\npage_size = "64K"\ncache = "20M"', "needs 22M or more"),
        ('[[cell]]\nname = "log-4"\n[[cell]]\nname = "Log 4"', "'log-4' and 'Log 4'"),
        (
            f"{CLAIM}test = [{{measure = 'tps', at_least = 1, AT_LEAST = 9}}]",
            "at_least is given twice",
        ),
        (f"{CLAIM}test = {{measure = 'tps', at_least = 1}}\n" * 2, "two have the id 'X'"),
        (f"a{'.b' * 30_000} = 1", "the limit of 100"),
        ('[[claim]]\nid = "X"\nsource = "y"\nsays = "z"', r"claim\[1\]: give either a test"),
        ('[[claim]]\nid = "X"\nsource = "y"\nsays = "z"\ntest = [{measure = "tsp"}]', "'tps'"),
        ("[[cell]]\ncpus = 99", r"cell\[1\].cpus"),
        ("[fixed]\ncache = 64M", "not valid TOML"),
        (b'title = "caf\xe9"\n', "UTF-8"),
        ("#" * (MIB + 1), "larger than 1 MB"),
        (f"[sweep]\nclients = {list(range(1, 101))}\nseconds = {list(range(1, 999))}", "limit"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals_name_file_key_and_reason(load, text, words):
    with pytest.raises(BadInput, match=f"my experiment.toml: .*{words}"):
        load(text)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cache = 64M", "need quotes"),
        ("cache = \u201c64M\u201d", "straight quotes"),
        ("huge_pages = True", "lower case"),
        ('\xa0cache = "64M"', "no-break space"),
        ("cpus = 1\ncpus = 2", "given twice"),
        ("transactions = 1,000", "no comma"),
        ('command = "a\\db"', "backslash"),
        ("cpus: 2", "name = value"),
    ],
)
def test_a_slip_in_the_syntax_gets_its_own_fix(load, line, words):
    with pytest.raises(BadInput) as refusal:
        load(f"[fixed]\n{line}\n")
    assert words in refusal.value.hint


def test_swept_values_may_differ_in_case_alone(load):
    text = '[fixed]\ncommand = "ls $f"\n[sweep]\nenvironment = [{f = "-r"}, {f = "-R"}]'
    assert len(load(text).cells) == 2


def test_dotted_names_add_up_across_sections(load):
    text = "[fixed]\nsysctl.vm.a = 1\nsysctl.vm.b = 1\n[[cell]]\nsysctl.vm.B = 2\nsysctl.vm.c = 2"
    assert load(text).cells[0].settings.sysctl == (("vm.a", "1"), ("vm.b", "2"), ("vm.c", "2"))


def test_writing_out_a_default_changes_nothing(load):
    text = 'title = "t"\n[[cell]]\ncpus = 1\n[[cell]]\ncpus = 2\n'
    assert describe(load(text + "transactions = 500")) == describe(load(text))


def test_a_claim_about_a_misspelt_cell_is_warned_of_before_the_run(load, capsys):
    claim = 'id = "X"\nsource = "y"\nsays = "z"\n'
    claim += 'test = [{measure = "tps", cell = "cach=256M", at_least = 1}]'
    load(f"[[claim]]\n{claim}")
    assert "did you mean 'cache=256M'" in capsys.readouterr().err


def test_the_most_cells_can_be_planned(load):
    sweep = f"[sweep]\nclients = {list(range(1, 101))}\nseconds = {list(range(1, 21))}"
    assert len(describe(load(sweep)).splitlines()) == 3 + CELLS_MAX


def test_mariadb_is_refused_on_linux_2_4(load):
    with pytest.raises(BadInput, match="engine: mariadb cannot run on Linux 2"):
        load('[fixed]\nengine = "mariadb"', "2002")


def test_the_default_experiment_on_oracle_leaves_out_only_caches_past_its_limit():
    experiment = load_experiment(shipped()["cache-size"], load_profile("2002"))
    assert [cell.settings.cache // MIB for cell in experiment.cells] == [64, 256, 512, 768]
    assert "left out: cache=1536M" in describe(experiment)


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_experiment_survives_storage(name):
    profile = load_profile("modern" if name in MODERN_EXPERIMENTS else "default")
    experiment = load_experiment(shipped()[name], profile)
    assert Experiment.from_stored(experiment.stored()).identity == experiment.identity


def test_a_dry_run_builds_nothing(home, tmp_path):
    result = bufferlab("run", " Cache_Size", "--dry-run", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "5 cells x 3 repetitions" in result.stdout
    assert not list(tmp_path.iterdir())


VALUES = st.recursive(
    st.integers(-1, 2000) | st.booleans() | st.text(max_size=8) | st.sampled_from(["64M", "1:1"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=6,
)
SECTIONS = st.dictionaries(st.sampled_from(list(Settings.model_fields)), VALUES, max_size=2)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(
    st.binary(max_size=60)
    | st.dictionaries(
        st.sampled_from(
            ["title", "seed", "repetitions", "fixed", "sweep", "cell", "step", "claim"]
        ),
        SECTIONS | st.lists(SECTIONS, max_size=2) | VALUES,
        max_size=2,
    ).map(lambda top: "\n".join(f"{key} = {toml(value)}" for key, value in top.items()))
)
def test_any_file_is_an_experiment_or_a_refusal(load, content):
    try:
        experiment = load(content)
    except BadInput as error:
        assert "my experiment.toml" in error.cause
    else:
        assert Experiment.from_stored(experiment.stored()).identity == experiment.identity


def test_a_drive_that_serves_in_parallel_gets_a_controller_that_can_unless_one_is_named(load):
    sweep = '[sweep]\ndisk_speed = ["period", "array"]'
    assert [(cell.name, cell.settings.controller) for cell in load(sweep).cells] == [
        ("disk_speed=period", "lsi"),
        ("disk_speed=array", "virtio-scsi"),
    ]
    named = load(f'[fixed]\ncontroller = "lsi"\n{sweep}')
    assert {cell.settings.controller for cell in named.cells} == {"lsi"}

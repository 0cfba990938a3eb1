"""postgresql.conf and my.cnf, as people really have them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.configuration import Server
from bufferlab.engines.mariadb import config as mariadb
from bufferlab.engines.mariadb import config as mariadb_config
from bufferlab.engines.postgres import config as postgres
from bufferlab.engines.registry import engine_of
from bufferlab.lab.checking import load_experiment
from bufferlab.model.experiment import Experiment
from bufferlab.model.profile import load_profile

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)
POSTGRESQL_CONF = """# Größe
data_directory = '/var/lib/postgresql/15/main'\t\t# where it lies
Shared_Buffers = 16384
work_mem=4MB
primary_conninfo = 'host=db1 password=hunter2'
wal_keep_segments 32
effective_cache_size = 12GB
include_dir 'conf.d'
include_if_exists = '/etc/postgresql/15/main/gone.conf'
"""
MY_CNF = """[client]
password = hunter2
[mysqld]
skip-name-resolve
loose-innodb-buffer-pool-size = 1G # of 2
skip_innodb_doublewrite
innodb_log_file_size = 48M
innodb_log_files_in_group = 2
transaction-isolation = "READ-COMMITTED"
innodb_buffer_pool_instances = 4
!includedir /etc/mysql/conf.d/
"""


def cell_of(folder, engine, fixed=""):
    (folder / "a.toml").write_text(f'[fixed]\nengine = "{engine}"\nconfig = "server.conf"\n{fixed}')
    experiment = load_experiment(folder / "a.toml", load_profile())
    assert "hunter2" not in json.dumps(experiment.stored())
    assert Experiment.from_stored(experiment.stored()).identity == experiment.identity
    found = experiment.cells[0].settings
    return found, engine_of(load_profile(engine=engine)).variables(found)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_postgresql_conf_is_applied_or_listed_line_by_line(tmp_path, encoding):
    (tmp_path / "server.conf").write_bytes(POSTGRESQL_CONF.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/10-tuning.conf").write_text("work_mem = '64 MB'\nrandom_page_cost = 2")
    (tmp_path / "postgresql.auto.conf").write_text("random_page_cost = '1.5'")
    found, variables = cell_of(tmp_path, "postgres")
    assert found.cache == 128 * MIB
    wanted = {"work_mem": "64 MB", "random_page_cost": "1.5", "effective_cache_size": "12GB"}
    assert dict(found.configured) == wanted and wanted.items() <= variables.items()
    assert dict(found.not_configured).keys() == {
        *("data_directory", "primary_conninfo", "wal_keep_segments"),
        "include /etc/postgresql/15/main/gone.conf",
    }
    found, variables = cell_of(tmp_path, "postgres", 'cache = "64M"\noptions.work_mem = "1MB"')
    assert (found.cache, variables["work_mem"]) == (64 * MIB, "1MB")


def test_a_my_cnf_gives_the_servers_groups_and_follows_an_include_that_moved(tmp_path):
    (tmp_path / "server.conf").write_text(MY_CNF)
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/a.cnf").write_text("[mariadb]\ninnodb_flush_method=fsync\nsync_binlog=1")
    found, variables = cell_of(tmp_path, "mariadb")
    assert (found.cache, found.io) == (GIB, "buffered")
    wanted = {"innodb_doublewrite": "OFF", "innodb_log_file_size": "96M", "sync_binlog": "1"}
    assert (wanted | {"tx_isolation": "READ-COMMITTED"}).items() <= variables.items()
    assert dict(found.not_configured).keys() == {
        "skip_name_resolve",
        "innodb_buffer_pool_instances",
    }
    with pytest.raises(BadInput, match="set cache for myisam's"):
        engine_of(load_profile(), found, {"myisam": GIB})


@pytest.mark.parametrize(
    ("reader", "text", "said"),
    [
        (postgres, "\nwork_mem =\xa04MB", "line 2: a no-break space"),
        (mariadb, "[mysqld]\nsync_binlog =\xa01", "line 2: a no-break space"),
        (postgres, "shared_buffers = lots", "line 1: 'lots' is not a size"),
        (postgres, MY_CNF, "from a my.cnf"),
        (mariadb, POSTGRESQL_CONF, "before any .group."),
        (postgres, "include 'server.conf'", "more than 10 deep"),
        (mariadb, "[client-server]\n!includedir /etc/mysql/conf.d/", "only includes"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, reader, text, said):
    (tmp_path / "server.conf").write_text(text)
    with pytest.raises(BadInput, match=said):
        reader.read_config(tmp_path / "server.conf", Server())


@seeded
@given(value=st.text("a #='\",$\\", max_size=6), sign=st.sampled_from([" ", "=", "\t= "]))
def test_a_quoted_value_comes_back_whatever_it_holds(tmp_path_factory, value, sign):
    quoted = value.replace("\\", "\\\\").replace("'", "''")
    path = tmp_path_factory.getbasetemp() / "quoted.conf"
    path.write_text(f" search_path{sign}'{quoted}' # it's")
    assert postgres.read_config(path, Server()).variables == {"search_path": value}


@pytest.mark.parametrize(
    ("read", "text"),
    [(postgres, ""), (postgres, "#shared_buffers = 1GB\n"), (mariadb, "[client]\nport = 1\n")],
)
def test_a_file_that_sets_nothing_is_refused(tmp_path, read, text):
    (tmp_path / "conf").write_text(text)
    with pytest.raises(BadInput, match="no setting of the server's"):
        read.read_config(tmp_path / "conf", Server())


def test_a_missing_include_is_named_beside_a_group_for_another_version(tmp_path):
    (file := tmp_path / "my.cnf").write_text("[mariadb-10.3]\nsync_binlog=1\n!include gone.cnf\n")
    found = mariadb_config.read_config(file, Server(origin="MariaDB 10.11", is_origin_known=True))
    assert {"include gone.cnf", "[mariadb-10.3]"} <= found.left_out.keys()
    assert set(found.caches.values()) == {None}

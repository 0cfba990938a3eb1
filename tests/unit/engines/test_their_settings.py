"""A setting that a configuration does not name has the default of the server that it is from."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.configuration import Server
from bufferlab.engines.mariadb import config as mariadb
from bufferlab.engines.postgres import config as postgres
from bufferlab.engines.postgres.preludes import roles_named
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.settings_list import settings_listed
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile

POOL = "innodb_buffer_pool_size"
FORMS = {
    "psql": lambda rows: "".join(f" {a:20} | {b:9} | x\n" for a, b in rows) + "(2 rows)\n",
    "psql -A": lambda rows: "".join(f"{a}|{b}|x\n" for a, b in rows),
    "csv": lambda rows: "".join(f'{a},"{b}",x\n' for a, b in rows),
    "batch": lambda rows: "".join(f"{a}\t{b}\n" for a, b in rows),
    "boxed": lambda rows: "+--+--+\n" + "".join(f"| {a} | {b} |\n" for a, b in rows) + "+--+--+\n",
}


def read(module, tmp_path, text, origin="", ram=None):
    (path := tmp_path / "settings").write_text(text)
    return module.read_config(path, Server(origin=origin, is_origin_known=bool(origin), ram=ram))


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=20, derandomize=True, database=None, deadline=None)
@given(values=st.lists(st.sampled_from(["", "4MB", "ISO, MDY", "a=on,b=off"]), min_size=1))
def test_a_list_is_read_in_each_form_that_a_client_prints(form, values):
    rows = [(f"name_{n}", value) for n, value in enumerate(values)]
    found = settings_listed(FORMS[form]([("name", "setting"), *rows]))
    assert [(each.name, each.value) for each in found] == rows


def test_pg_settings_gives_what_was_set_and_the_caches_size(tmp_path):
    rows = "name,setting,unit,source\nshared_buffers,4096,8kB,default\nwork_mem,8192,kB,database\n"
    rows += "random_page_cost,4,,default\nDateStyle,SQL,,client\ndata_checksums,on,,override\n"
    found = read(postgres, tmp_path, rows)
    assert found.caches == {"shared_buffers": 32 * MIB} and not found.left_out
    assert found.variables == {"work_mem": "8192", "data_checksums": "on"}


def test_a_stock_file_leaves_the_planner_as_it_is(tmp_path):
    (path := tmp_path / "postgresql.conf").write_text(
        "max_connections\t100\nshared_buffers = 128MB"
    )
    lab = Lab(load_profile("modern", engine="postgres"))
    variables = engine_of(lab.profile).variables(lab.settings({"config": str(path)}))
    assert not variables.keys() & {"random_page_cost", "effective_cache_size"}


def test_mysql_8_has_its_own_defaults(tmp_path):
    found = read(mariadb, tmp_path, "[mysqld]\ninnodb_log_file_size=1G", "MySQL 8.0")
    assert found.settings == {"io": "buffered", "file_per_table": True}
    assert (found.variables["innodb_log_file_size"], found.variables["sync_binlog"]) == (
        "2048M",
        "1",
    )
    assert "log_bin" in found.variables
    assert "log_bin" not in read(mariadb, tmp_path, "[mysqld]\nskip-log-bin", "MySQL 8.0").variables


GROUPS = f"[mysqld-8.0]\n{POOL}=8G\n[mysqld-5.7]\n{POOL}=1G"


@pytest.mark.parametrize(
    ("text", "origin", "ram", "size"),
    [
        (f"[galera]\n{POOL}=2G", "MariaDB 10.11", None, 2 * GIB),
        (GROUPS, "MySQL 8.0", None, 8 * GIB),
        (GROUPS, "", None, None),
        ("[mysqld]\ninnodb_dedicated_server", "MySQL 8.0", 16 * GIB, 12 * GIB),
        ("[mysqld]\ninnodb_dedicated_server", "MySQL 8.0", None, None),
        ("[mysqld]\nport=1\n!includedir /gone/", "MySQL 8.0", None, None),
        (f"Variable_name\tValue\n{POOL}\t268435456\n", "MySQL 8.0", None, 256 * MIB),
    ],
)
def test_the_pool_has_its_real_size_or_none(tmp_path, text, origin, ram, size):
    found = read(mariadb, tmp_path, text, origin, ram)
    assert found.caches[POOL] == size and (size or found.why_no_size)


def test_a_run_asks_for_a_size_that_it_cannot_know(tmp_path):
    (path := tmp_path / "my.cnf").write_text(GROUPS)
    with pytest.raises(BadInput, match="cache: the dump does not say"):
        Lab(load_profile()).settings({"config": str(path)})


def test_what_changes_a_statements_meaning_is_applied(tmp_path):
    text = '[mysqld]\nsql_mode=""\ndefault_time_zone="+09:00"\ninnodb_doublewrite=DETECT_ONLY\n'
    found = read(mariadb, tmp_path, text + "optimizer_switch=index_merge=off,skip_scan=on")
    wanted = {"sql_mode": "", "time_zone": "+09:00", "optimizer_switch": "index_merge=off"}
    assert (wanted | {"innodb_doublewrite": "OFF"}).items() <= found.variables.items()


@pytest.mark.parametrize(
    ("statement", "roles"),
    [
        ('ALTER TABLE public."TO x" OWNER TO "Shop Owner";', ['"Shop Owner"']),
        ("GRANT SELECT(a),UPDATE(b) ON TABLE t TO a, PUBLIC, b WITH GRANT OPTION;", ["a", "b"]),
        ("GRANT staff TO clerk GRANTED BY postgres;", ["clerk", "staff"]),
        ("CREATE POLICY p ON t FOR SELECT TO web USING (a SIMILAR TO b);", ["web"]),
        ("CREATE POLICY p ON t USING (a SIMILAR TO b);", []),
        ("ALTER DEFAULT PRIVILEGES FOR ROLE a GRANT ALL ON TABLES TO b;", ["a", "b"]),
        ("REVOKE ALL ON SCHEMA s FROM pg_monitor, c;", ["c"]),
        ("ALTER TABLE t RENAME TO u;", []),
    ],
)
def test_the_roles_that_a_dump_names_are_found(statement, roles):
    assert sorted(set(roles_named(statement.encode()))) == roles

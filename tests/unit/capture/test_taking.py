"""What `capture` copies of a log, and what it makes of an address."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.capture.following import Follower
from bufferlab.capture.passwords import without_connections, without_foreign_options
from bufferlab.capture.servers import server_at


def test_a_log_is_followed_from_its_end_through_each_kind_of_rotation(tmp_path):
    def write(name, text, mode="a"):
        with (tmp_path / name).open(mode) as file:
            file.write(text)

    write("pg-1.log", "old\n")
    write("pg-0.log", "older\n")
    with (tmp_path / "copy").open("wb") as sink, Follower(tmp_path / "pg-1.log", sink) as follower:
        write("pg-1.log", "a\n")
        write("pg-2.log", "b, a long line\n")
        assert follower.copy(b"long") and not follower.copy(b"gone")
        write("pg-2.log", "c\n", "w")
        (tmp_path / "pg-2.log").rename(tmp_path / "pg-2.log.old")
        write("pg-2.log", "d\nhalf")
        follower.copy(b"d")
    assert (tmp_path / "copy").read_text() == "a\nb, a long line\nc\nd\n"


@pytest.mark.parametrize(
    "url", ["shop", "http://a:secret@h/shop", "mysql://a:secret@h", "mysql://a:secret/x"]
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(BadInput) as refusal:
        server_at(url)
    assert "secret" not in refusal.value.explain() and "postgresql://" in refusal.value.hint


@given(st.text("ab');\n\\ ", max_size=12))
def test_a_foreign_servers_password_goes_and_rows_that_look_like_one_stay(password):
    spelt = password.replace("'", "''")
    start = "CREATE USER MAPPING FOR app SERVER far"
    mapping = f"{start} OPTIONS (\n    password '{spelt}',\n    \"user\" 'app'\n);\n"
    rows = f"COPY public.t (x) FROM stdin;\n{start} OPTIONS (\n);\n\\.\n"
    lines = (mapping + rows + mapping).encode().splitlines(keepends=True)
    assert b"".join(without_foreign_options(lines)).decode() == f"{start};\n{rows}{start};\n"


def test_a_federated_tables_password_goes():
    lines = [
        b") ENGINE=FEDERATED CONNECTION='mysql://a:hunter''2@far/db/t' COMMENT='kept';\n",
        b""") ENGINE=SPIDER COMMENT='host "far", password "hunter2"';\n""",
        b"INSERT INTO t VALUES (' CONNECTION=''x'' ');\n",
    ]
    assert list(without_connections(lines)) == [
        b") ENGINE=FEDERATED CONNECTION='' COMMENT='kept';\n",
        b""") ENGINE=SPIDER COMMENT='host "far", password ""';\n""",
        lines[2],
    ]


def test_a_keys_password_is_not_put_on_a_command_line():
    with pytest.raises(BadInput, match="sslpassword") as refusal:
        server_at("postgresql://h/shop?sslpassword=secret")
    assert "secret" not in refusal.value.explain()


def test_an_addresss_options_reach_the_client_as_they_were_written(tmp_path, monkeypatch):
    """With a stand-in for psql, which prints what it was given."""
    (tmp_path / "psql").write_text('#!/bin/sh\necho "$2"\necho "$PGPASSWORD"\n')
    (tmp_path / "psql").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    server = server_at("postgresql://h/shop?options=-c%20role%3Dapp&password=a+b")
    given = [["--dbname=postgresql://h/shop?options=-c%20role%3Dapp"], ["a+b"]]
    assert server.query("SELECT 1") == given


def test_the_statement_that_undoes_a_change_keeps_a_quote():
    now = {"log_statement": "all", "lc_messages": "C", "log_destination": "stderr"}
    now["log_line_prefix"] = "user='%u' "
    settings = {name: [name, value, "configuration file"] for name, value in now.items()}
    _, undo = server_at("postgresql://h/shop").changes_to_log_all(settings)
    assert "SET log_line_prefix = 'user=''%u'' ';" in undo

"""What the filters make of dumps as the tools write them. Guests load such dumps too."""

import gzip

import lz4.frame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.engines.mariadb.dump import MariaDBDump
from bufferlab.engines.mariadb.extents import segments_in
from bufferlab.engines.postgres.dump import PostgresDump
from bufferlab.inputs.dump import examine, opened, require_at_most

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def read(kind, text):
    reader = kind()
    found = b"".join(reader.filtered(text.encode().splitlines(keepends=True))).decode()
    assert found.count("\n") == text.count("\n")
    return reader, found


@seeded
@given(
    start=st.sampled_from(
        [
            "CREATE ",
            "create or replace\n  ",
            "/*!50003 CREATE*/ /*!50017 ",
            "CREATE ALGORITHM=MERGE ",
        ]
    ),
    sign=st.sampled_from(["=", " = ", "=\n"]),
    account=st.sampled_from(
        ["`o-p`@`10.%`", "'a'@'%'", '"a"@"b"', "a@10.1.%", "`a_role`", "CURRENT_USER()"]
    ),
)
def test_a_definer_goes_in_any_form_and_a_column_of_that_name_stays(start, sign, account):
    rest = " VIEW v AS SELECT 'DEFINER=a@b' FROM t WHERE\ndefiner = 'x';\n"
    reader, text = read(MariaDBDump, f"{start}DEFINER{sign}{account}{rest}")
    assert text.split() == f"{start}{rest}".split() and reader.changes == {"a DEFINER": 1}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (",\nKEY `k` ((lower(`a`))) COMMENT 'x, y'", ""),
        (",\nUNIQUE KEY `k` (`a`(5),(`b` + 1),`c`)", ", KEY `k` (`a`(5))"),
        (",\nb int AS (f(a)) STORED NOT NULL", ", b int AS (f(a)) STORED"),
        (",\nFULLTEXT KEY `k` (`a`) /*!50100 WITH PARSER `ngram` */", ", FULLTEXT KEY `k` (`a`)"),
    ],
)
def test_what_only_mysql_8_has_is_changed_with_a_note(theirs, ours):
    table = "CREATE TABLE t (\na text NOT NULL{}\n,KEY (a));\n".format
    reader, text = read(MariaDBDump, table(theirs))
    assert text.split() == table(ours).split() and reader.changes.total() == 1


def test_of_the_servers_own_database_only_the_routines_stay():
    reader, text = read(
        MariaDBDump,
        "-- Server version\t11.8.2-MariaDB\n/*!40000 DROP DATABASE IF EXISTS `mysql`*/;\n"
        "USE `mysql`;\nINSERT INTO `global_priv` VALUES\n('root');\n"
        "INSERT INTO `proc` VALUES\n(1);\n"
        "DROP TABLE `user`;\nCREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop`;\n"
        "ALTER USER 'root'@'localhost' IDENTIFIED BY 'x';\n",
    )
    kept = (
        "INSERT IGNORE INTO mysql.proc VALUES (1); CREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop`;"
    )
    assert text.split()[4:] == kept.split() and reader.version == "11.8"


def test_a_collation_is_made_before_the_statement_that_names_it():
    table = 'CREATE TABLE t (\n    a text COLLATE pg_catalog."de_DE.utf8"\n);\n'
    before, _, after = read(PostgresDump, table)[1].partition("CREATE TABLE")
    assert "localedef -i de_DE -f UTF-8" in before and f"CREATE TABLE{after}" == table


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (PostgresDump, "psql:a:9: server closed the connection unexpectedly\n"),
        (PostgresDump, "psql:a:9: error: connection to server was lost\n"),
        (MariaDBDump, "ERROR 2013 (HY000) at line 9: Lost connection to server during query\n"),
    ],
)
def test_a_server_that_ended_is_told_from_a_bad_line(kind, said):
    assert kind.lost_server.search(next(kind().complaints(said)).message)


def test_lz4_is_known_by_its_content(tmp_path):
    (path := tmp_path / "dump").write_bytes(lz4.frame.compress(text := b"-- MySQL dump\nDO 1;\n"))
    with opened(path) as (lines, _):
        assert b"".join(lines) == text and examine(path).engine == "mariadb"


def test_a_file_that_unpacks_past_the_limit_is_refused_by_counting(tmp_path):
    (path := tmp_path / "dump.gz").write_bytes(gzip.compress(bytes(MIB)) * 8)
    require_at_most(path, 8 * MIB)
    with pytest.raises(BadInput, match="unpacks to over"):
        require_at_most(path, 7 * MIB)


def test_extents_are_grouped_by_their_segment():
    def extent(segment, state):
        return segment.to_bytes(8) + bytes(12) + state.to_bytes(4) + bytes(16)

    page = bytes(150) + b"".join(extent(*x) for x in [(0, 3), (7, 4), (9, 4), (7, 4), (7, 1)])
    assert segments_in(page.ljust(16384, b"\0"), 5, 16384) == [[0], [1, 3], [2], [4]]

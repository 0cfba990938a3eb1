"""Dumps that end early, and indexes that the planner must not use."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.engines.mariadb.dump import MariaDBDump
from bufferlab.engines.postgres.dump import PostgresDump

seeded = settings(max_examples=80, derandomize=True, database=None, deadline=None)

ONE_DATABASE = """--
-- PostgreSQL database dump
--
CREATE TABLE t (a text DEFAULT '
-- PostgreSQL database dump
');
COPY t (a) FROM stdin;
-- PostgreSQL database dump complete
\\.
-- PostgreSQL database dump complete
"""
CLUSTER = (
    f"-- PostgreSQL database cluster dump\nCREATE ROLE clerk;\n{ONE_DATABASE}"
    f"CREATE DATABASE shop;\n{ONE_DATABASE}-- PostgreSQL database cluster dump complete\n"
)


def read(kind, text):
    reader = kind()
    return reader, b"".join(reader.filtered(text.encode().splitlines(keepends=True))).decode()


def test_a_dump_of_a_cluster_is_whole_only_with_its_last_line():
    lines = CLUSTER.splitlines(keepends=True)
    starts = ["".join(lines[:count]) for count in range(1, len(lines) + 1)]
    cut = [read(PostgresDump, start)[0].is_cut_short for start in starts]
    assert cut == [True] * (len(lines) - 1) + [False]


def test_a_whole_dump_does_not_hide_a_cut_one_before_it():
    cut, whole = "-- MySQL dump 10.13\nDO 1;\n", "-- MariaDB dump 10.19\n-- Dump completed\n"
    assert read(MariaDBDump, cut + whole)[0].is_cut_short
    assert not read(MariaDBDump, whole + whole)[0].is_cut_short


# Each with {} where an index's visibility stands.
PARTS = [
    "KEY `k` (`a`) {}",
    "UNIQUE KEY `in``visible` (`a`(10),`b` DESC) USING BTREE COMMENT 'é), INVISIBLE' {}",
    "index k using hash (a){}",
    "FULLTEXT (b) {}",
    "KEY invisible (invisible) {}",
    "a decimal(9, 2) INVISIBLE",
    "b int UNIQUE DEFAULT (1) INVISIBLE",
    "`key` int /*!80023 INVISIBLE */",
    "visible int COMMENT 'KEY k (a) /*!80000 INVISIBLE */'",
    "KEY (visible) /* was INVISIBLE */",
]


@seeded
@given(
    parts=st.lists(st.sampled_from(PARTS), min_size=1, max_size=4),
    between=st.sampled_from([", ", ",\n  "]),
    word=st.sampled_from(["INVISIBLE", "invisible", "/*!80000 INVISIBLE */"]),
)
def test_an_invisible_index_is_ignored_and_nothing_else_changes(parts, between, word):
    table = f"CREATE TABLE t ({between.join(parts)});\n"
    reader, text = read(MariaDBDump, table.replace("{}", word))
    assert text == table.replace("{}", "IGNORED")
    assert reader.changes.total() == table.count("{}")


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE UNIQUE INDEX k ON shop.`t` (a) {};",
        "ALTER TABLE t ADD INDEX (a) {}, ADD b int INVISIBLE;",
        "ALTER TABLE t ALTER INDEX `k` {};",
    ],
)
@pytest.mark.parametrize(("word", "ours"), [("INVISIBLE", "IGNORED"), ("VISIBLE", "NOT IGNORED")])
def test_so_is_one_that_a_later_statement_hides(statement, word, ours):
    assert read(MariaDBDump, statement.format(word))[1] == statement.format(ours)

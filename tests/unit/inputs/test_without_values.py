"""What may be shown of a user's statement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.engines.mariadb.dump import MariaDBDump
from bufferlab.engines.postgres.dump import PostgresDump
from bufferlab.inputs.without_values import without_values


@pytest.mark.parametrize(
    ("statement", "escapes", "shown"),
    [
        ("SELECT a1 FROM t2 WHERE a = 'x''y' AND b > -1.5e3", False,
         "SELECT a1 FROM t2 WHERE a = ? AND b > -?"),
        ('UPDATE "T 1" SET a = $x$ pin $x$ /* pin */ -- pin', False, 'UPDATE "T 1" SET a = ?'),
        ('INSERT INTO `t` VALUES ("pin", 0x70), (\'p\\\'in\', 7) # pin', True,
         "INSERT INTO `t` VALUES (?)"),
        ("SELECT $1 FROM t\n  WHERE id IN (1, 2,3)", False, "SELECT $1 FROM t WHERE id IN (?)"),
        ("SET LOCAL app.user = alice", False, "SET LOCAL app.user = ?"),
        ("SET ROLE alice", False, "SET ROLE ?"),
        ("/*!40101 SET NAMES utf8 */", True, "SET NAMES ?"),
        ("SELECT 'never ends", False, "SELECT ?"),
        ("7\talice\t4111", False, ""),
    ],
)  # fmt: skip
def test_names_stay_and_values_go(statement, escapes, shown):
    assert without_values(statement, escapes) == shown


@given(st.lists(st.text("'\"`\\$*/-#;\n eE1", max_size=6), min_size=1, max_size=4), st.booleans())
def test_no_quoted_value_gets_through_whatever_surrounds_it(noises, escapes):
    def quoted(text):
        return "'" + (text.replace("\\", "\\\\") if escapes else text).replace("'", "''") + "'"

    values = " || ".join(quoted(f"{noise}SECRET{noise}") for noise in noises)
    shown = without_values(f"SELECT {values}, 4111111111111111 FROM cards", escapes)
    assert "SECRET" not in shown and "4111" not in shown and shown.endswith("FROM cards")


@pytest.mark.parametrize(
    ("reader", "said", "words"),
    [
        (
            PostgresDump,
            "psql:/d.sql:9: ERROR:  23505: duplicate key value\nDETAIL:  Key (a)=(SECRET) exists.\n"
            "psql:/d.sql:9: STATEMENT:  INSERT INTO t VALUES ('SECRET');\nSECRET\n",
            "line 9: error 23505 (a duplicate key) in `INSERT INTO t VALUES (?)`",
        ),
        (
            MariaDBDump,
            "--------------\nINSERT INTO t VALUES ('SECRET')\n--------------\n\n"
            "ERROR 1062 (23000) at line 9: Duplicate entry 'SECRET' for key 'a'\n",
            "line 9: error 1062 (a duplicate key) in `INSERT INTO t VALUES (?)`",
        ),
    ],
)
def test_a_loads_error_has_its_line_code_and_statement(reader, said, words):
    assert [each.in_words() for each in reader().complaints(said)] == [words]

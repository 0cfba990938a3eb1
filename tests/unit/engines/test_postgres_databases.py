"""What becomes of a dump's CREATE DATABASE, and of its row security."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.engines.postgres.dump import PostgresDump


def read(text):
    reader = PostgresDump()
    return b"".join(reader.filtered(text.encode().splitlines(keepends=True))).decode(), reader


@pytest.mark.parametrize(
    ("options", "kept", "compiled"),
    [
        ("", "", ""),
        ("LC_COLLATE = 'C' LC_CTYPE C", "LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0", ""),
        ("TEMPLATE = template0 LOCALE = 'sv_SE.utf8'",
         "TEMPLATE = template0 LOCALE 'sv_SE.UTF-8'", "-i sv_SE -f UTF-8"),
        ("ENCODING 'LATIN9' LOCALE 'de_DE@euro'",
         "ENCODING 'LATIN9' LOCALE 'de_DE.ISO-8859-15@euro' TEMPLATE template0",
         "-i de_DE@euro -f ISO-8859-15"),
        ("LOCALE 'German_Germany.1252'",
         "LOCALE 'en_US.UTF-8' TEMPLATE template0", "-i en_US -f UTF-8"),
        ("LOCALE 'x; rm $HOME'", "LOCALE 'en_US.UTF-8' TEMPLATE template0", "-i en_US -f UTF-8"),
        ("LOCALE_PROVIDER = builtin LOCALE = 'en_US.UTF-8' BUILTIN_LOCALE = 'C.UTF-8'",
         "LOCALE 'C.UTF-8' TEMPLATE template0", ""),
        ("WITH OWNER x CONNECTION LIMIT 5", "WITH CONNECTION LIMIT 5", ""),
    ],
)  # fmt: skip
def test_a_database_keeps_its_locale(options, kept, compiled):
    before, _, after = read(f"CREATE DATABASE owner {options};")[0].partition("CREATE DATABASE")
    assert after.rstrip(";").split() == ["owner", *kept.split()]
    assert compiled in before and bool(compiled) == bool(before)


@given(
    st.lists(
        st.sampled_from([" ", "\n", "\r\n", " -- a; 'b\n", "/* ;\n */"]), min_size=6, max_size=6
    )
)
def test_the_lines_keep_their_numbers(gaps):
    words = ["CREATE DATABASE", "shop", "OWNER", "x", "LOCALE", "'fr_FR.UTF-8'"]
    text = "".join(map("".join, zip(words, gaps, strict=True))) + "; SELECT 'OWNER y';\n"
    changed, _ = read(text)
    assert changed.count("\n") == text.count("\n") and changed.count("OWNER") == 1
    assert "-i fr_FR" in changed and changed.endswith("; SELECT 'OWNER y';\n")


def test_the_tables_with_row_security_are_noted():
    _, reader = read(
        'ALTER TABLE ONLY public."My notes" ENABLE ROW LEVEL SECURITY;\n'
        "alter table orders\n  enable row level security;\n"
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY; ALTER TABLE t DISABLE ROW LEVEL SECURITY;\n"
        "-- ALTER TABLE u ENABLE ROW LEVEL SECURITY;\n"
    )
    assert reader.row_security == {'public."My notes"', "orders"}

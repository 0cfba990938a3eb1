import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.inputs.updates import updated_tables


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ("update Orders set n = 1; SELECT * FROM t FOR UPDATE OF t;", {"orders"}),
        ('UPDATE ONLY shop."My Orders" AS o SET n = 1', {"My Orders"}),
        ("UPDATE a SET n = 1; INSERT INTO a TABLE c ON CONFLICT (n) DO UPDATE SET n = 2", set()),
        ("UPDATE a SET n = 1;" * 11 + "INSERT INTO a VALUES (1)", {"a"}),
        ('db:query("UPDATE sbtest" .. n .. " SET"); db:query("UPDATE sbtest2 SET")', {"sbtest"}),
        ("SELECT last_update FROM t", set()),
    ],
)  # fmt: skip
def test_the_tables_that_a_text_updates(text, tables):
    assert updated_tables(text) == tables


@given(st.text(min_size=1).filter(lambda name: '"' not in name), st.sampled_from([" ", "\r\n\t"]))
def test_any_quoted_name_is_found(name, space):
    text = space.join(["UPDATE", f'public."{name}x"', "SET", "n = 1"])
    assert updated_tables(text) == {f"{name}x"}

"""Quotes, comments and the starts of transactions, in SQL that is built from known parts."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.inputs.dump import examine
from bufferlab.inputs.quoting import OpenQuote, code_of, masked, statements_in, tokens
from bufferlab.inputs.statements import is_a_query
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile
from bufferlab.replay.dealing import deal_in_turns
from bufferlab.replay.plain_sql import read_capture

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
plain = st.text("a;'\"`$\\-#,\né ", max_size=6)
flat_comments = plain.map("/* {} */".format)
nested_comments = st.recursive(
    flat_comments,
    lambda inner: st.lists(inner | plain, max_size=3).map(lambda x: f"/*{''.join(x)}*/"),
    max_leaves=5,
)
awkward = st.lists(plain | st.sampled_from(["/*", "*/", "--"]), max_size=3).map("".join)


def escaped(text):
    return text.replace("\\", "\\\\").replace("'", "\\'")


QUOTED = {
    False: st.one_of(
        awkward.map(lambda text: "'{}'".format(text.replace("'", "''"))),
        awkward.map(lambda text: f"E'{escaped(text)}'"),
        awkward.map("$é1${}$é1$".format),
    ),
    True: st.one_of(
        awkward.map(lambda text: f"'{escaped(text)}'"),
        awkward.map(lambda text: "`{}`".format(text.replace("`", "``"))),
    ),
}
COMMENTS = {
    False: nested_comments | st.just("--;'/*\n"),
    True: flat_comments | st.sampled_from(["/* /* ; */", "#;'/*\n", "-- ;'\n"]),
}


def captured(folder, text, escapes):
    (path := folder / "log.sql").write_text(text)
    return read_capture(path, escapes, text)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("captures")


@pytest.mark.parametrize("escapes", [False, True])
@seeded
@given(data=st.data())
def test_statements_are_cut_where_they_were_joined(folder, escapes, data):
    parts = st.lists(QUOTED[escapes] | COMMENTS[escapes], max_size=3)
    made = data.draw(st.lists(parts.map(lambda x: f"SELECT {' '.join(x)} 1"), max_size=3))
    text = "".join(f"{data.draw(COMMENTS[escapes])}{statement};" for statement in made)
    assert captured(folder, text, escapes) == [(statement,) for statement in made]


@pytest.mark.parametrize("escapes", [False, True])
@seeded
@given(data=st.data())
def test_a_comment_is_no_code_and_a_quote_is(escapes, data):
    comment, quoted = data.draw(COMMENTS[escapes]), data.draw(QUOTED[escapes])
    text = f"{comment}COMMIT{comment}{quoted}"
    assert code_of(text, escapes).split(maxsplit=1) == ["COMMIT", quoted]
    assert not is_a_query(text, escapes)
    mask = masked(text, escapes)
    assert len(mask) == len(text) and re.fullmatch(r'\s+COMMIT\s+["_]+', mask)


@pytest.mark.parametrize("escapes", [False, True])
@seeded
@given(lines=st.lists(awkward.map("{}\n".format), max_size=6))
def test_line_by_line_gives_what_the_whole_text_does(escapes, lines):
    quote = OpenQuote(escapes)
    for count, line in enumerate(lines, 1):
        quote.follow(line.encode())
        kinds = [token.kind for token in tokens("".join(lines[:count]), escapes)]
        assert bool(quote) == ("open" in kinds)


@seeded
@given(comment=nested_comments, data=st.data())
def test_a_nested_comment_may_be_cut_anywhere(comment, data):
    quote, cut = OpenQuote(False), data.draw(st.integers(2, len(comment) - 1))
    quote.follow(comment[:cut].encode())
    assert quote
    quote.follow(comment[cut:].encode())
    assert not quote


@pytest.mark.parametrize(
    ("text", "engine"),
    [("/* a /* b */\nUSE x;\n*/\n", ""), ("/* logs/*.sql */\nUSE x;\n/* c */\n", "mariadb")],
)
def test_a_nested_comment_does_not_tell_the_engine(tmp_path, text, engine):
    (tmp_path / "a.sql").write_text(f"{text}CREATE TABLE t (a int);\n")
    assert examine(tmp_path / "a.sql").engine == engine


OTHERS = ["@a = IF(1, 'x,', 2)", "NAMES utf8", "@autocommit = 0", "@b := 'c, autocommit = 0'"]
NAMES = ["autocommit", "@@AutoCommit", "@@session.autocommit", "LOCAL `autocommit`"]
WRAPPERS = ["{}", "/*!40101 {} */", "/*M!100100{}*/", "/*!{}*/ /* c */", 'EXECUTE IMMEDIATE "{}"']


@seeded
@given(
    others=st.lists(st.sampled_from(OTHERS), max_size=3),
    place=st.integers(0, 3),
    name=st.sampled_from(NAMES),
    sign=st.sampled_from(["=", " := ", "\n/* to */ = "]),
    off=st.sampled_from(["0", "OFF", "'off'", "false", "(0)", "1 - 1", "@saved"]),
    on=st.sampled_from(["1", "ON", "'on'", "DEFAULT"]),
    wrapper=st.sampled_from(WRAPPERS),
)
def test_autocommit_may_only_be_turned_on(folder, others, place, name, sign, off, on, wrapper):
    def setting(value):
        items = [*others[:place], name + sign + value, *others[place:]]
        return wrapper.format(f"SET {', '.join(items)}")

    assert captured(folder, setting(on), True) == [(setting(on),)]
    with pytest.raises(BadInput, match="line 2: a transaction that starts with no BEGIN"):
        captured(folder, f"DO 1;\n{setting(off)};", True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SET completion_type = 'CHAIN'", "starts with no BEGIN"),
        ("BEGIN; COMMIT /* and so on */ AND CHAIN", "starts with no BEGIN"),
        ("PREPARE s FROM 'SET autocommit = 0'", "starts with no BEGIN"),
        ("XA START 'a'", "a two-phase commit"),
        ("BEGIN; PREPARE TRANSACTION 'a'", "a two-phase commit"),
    ],
)
def test_other_transactions_that_the_lab_cannot_follow_are_refused(folder, text, said):
    with pytest.raises(BadInput, match=said):
        captured(folder, text, True)


def test_a_transaction_may_begin_and_end_inside_comments_that_run(folder):
    whole = (
        "START /* x */ TRANSACTION",
        "UPDATE t /*!;*/ SET autocommit = 0",
        "/*!50000 COMMIT */",
    )
    assert captured(folder, ";".join(whole * 2), True) == [whole] * 2


def test_a_replay_refuses_a_server_without_autocommit(tmp_path):
    (tmp_path / "log.sql").write_text("DO 1;" * 1000)
    (tmp_path / "a.toml").write_text(
        '[fixed]\nworkload = "replay"\nscript = "log.sql"\noptions.autocommit = false'
    )
    with pytest.raises(BadInput, match="autocommit = "):
        load_experiment(tmp_path / "a.toml", load_profile())


def test_a_lock_stays_with_its_unlock_and_a_set_reaches_every_client(folder):
    locked = ("LOCK TABLES a WRITE", "UPDATE a", "UNLOCK TABLES")
    found = captured(folder, ";".join([*locked, "SET @a = 1"]), True)
    assert found == [locked, ("SET @a = 1",)]
    alone, to_all = deal_in_turns(found, 3, backslash_escapes=True, reconnect=False)
    assert [(turn.client, turn.is_counted) for turn in to_all] == [
        (1, True),
        (0, False),
        (2, False),
    ]
    assert len(alone) == 1


@pytest.mark.parametrize("escapes", [False, True])
def test_many_comments_in_one_statement_take_linear_work(escapes):
    class Counted(str):
        sliced = 0

        def __getitem__(self, part):
            Counted.sliced += len(found := super().__getitem__(part))
            return found

    text = Counted("SELECT /*!1 " + "/* a */ 1" * 2000 + ";" * 2000 * escapes + "*/")
    assert len(list(statements_in(text, escapes))) == 1 and Counted.sliced < 4 * len(text)


def test_a_no_break_space_is_named_unless_it_is_data(folder):
    assert len(captured(folder, "SELECT '\xa0'; -- \xa0", False)) == 1
    with pytest.raises(BadInput, match="line 2: a no-break space"):
        captured(folder, "DO 1;\nSELECT\xa01;", False)

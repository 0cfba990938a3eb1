"""Any legal name, from stand-ins for the servers' rows. tests/guest/engines/ asks real ones."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.engines.mariadb.engine import MariaDB
from bufferlab.engines.object_names import distinct_names
from bufferlab.model.settings import Settings

seeded = settings(max_examples=80, derandomize=True, database=None, deadline=None)
names = st.text('aA.`"/*\t\n é', min_size=1, max_size=5)


@seeded
@given(st.sets(st.tuples(st.sampled_from(["table", "index"]), st.lists(names).map(tuple))))
def test_no_two_objects_share_a_name(places):
    places |= {("table", (".".join(parts),)) for _, parts in places}
    assert len(set(distinct_names(places).values())) == len(places)


@seeded
@given(database=names, table=names)
def test_a_tables_partitions_add_up_under_its_own_name(database, table):
    quoted = ".".join("`" + part.replace("`", "``") + "`" for part in (database, table))
    rows = [
        [*(field.encode().hex() for field in (database, quoted + suffix, "PRIMARY")), pages]
        for suffix, pages in (
            ("", "0"),
            (" /* Partition `a` */", "2"),
            (" /* Partition `b` */", "3"),
        )
    ]
    assert MariaDB("bookworm").objects(Settings(), rows) == [(table, "table", "5", "-1")]

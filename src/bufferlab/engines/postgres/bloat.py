"""Carries over the size of tables that are mostly empty space, which a dump does not have.

A job queue holds two rows in forty pages. Loaded afresh it has one page, so it would be scanned
where the real server uses an index, and its prepared statements would go on scanning as it grew.
"""

import re

_MARK = "-- bufferlab: size of "
SIZES_QUERY = (
    f"SELECT '{_MARK}' || encode(convert_to(format('%I.%I', schemaname, relname), 'UTF8'), 'hex') "
    "|| ' ' || pg_relation_size(relid) FROM pg_stat_user_tables ORDER BY 1"
)
"""Gives a comment for each table, for the end of a dump."""
_NOTE = re.compile(_MARK.encode() + rb"([0-9a-f]+) ([0-9]{1,18})(?=\s*$)")
# Pages of zeros are valid ones. A table is one file up to 1 GB.
_PADDING = (
    rb"SELECT format($$COPY (SELECT WHERE false) TO PROGRAM 'head -c %s /dev/zero >>%s'$$, "
    rb"theirs - ours, pg_relation_filepath(name)) FROM "
    rb"to_regclass(convert_from('\\x\1', 'UTF8')) name, pg_relation_size(name) ours, "
    rb"LEAST(\2, 1073741824) theirs WHERE theirs > 2 * ours AND theirs % 8192 = 0 \\gexec"
)


def with_padding(line: bytes) -> bytes:
    """Makes such a comment into SQL that adds empty pages, if the table had over twice as many."""
    found = _NOTE.match(line)
    return found.expand(_PADDING) + b"\n" if found else line

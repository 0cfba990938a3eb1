"""Gives freshly loaded tables the room on their pages that updated ones have.

A page's first update finds it full, so the row moves away and every index gets a new entry. All
later ones reuse that gap, and touch no index. A window would see only first updates.
"""

import hashlib
from collections.abc import Iterable

from bufferlab.inputs.updates import CHANGE, UPDATES_AN_INSERT

# A page with fewer rows is left alone: the table would grow by more than one in use does.
_ROW = 5
# Names are compared as hashes, which mean the same in any database and need no quoting.
_SQL = f"""DO $room$ DECLARE target record; done bigint; pages bigint; BEGIN
SET LOCAL session_replication_role = replica;
FOR target IN
    WITH RECURSIVE named (hash) AS (
        SELECT unnest('{{{{hashes}}}}'::text[])
        UNION SELECT md5(rtrim(COALESCE(word[2], lower(word[3])), '0123456789'))
        FROM pg_proc, regexp_matches(prosrc, $re$\\m{CHANGE}$re$, 'gi') word WHERE oid >= 16384
        GROUP BY 1 HAVING SUM(CASE WHEN word[1] > '' THEN 1 ELSE -{UPDATES_AN_INSERT} END) > 0
    ), updated (oid) AS (
        SELECT oid FROM pg_class WHERE md5(rtrim(relname, '0123456789')) IN (TABLE named)
        UNION SELECT inhrelid FROM pg_inherits JOIN updated ON inhparent = oid
    )
    SELECT DISTINCT ON (oid) oid::regclass AS name, attname
    FROM updated JOIN pg_class USING (oid) JOIN pg_attribute ON attrelid = oid
    WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::regnamespace AND attnum > 0
        AND NOT attisdropped AND attidentity <> 'a' AND attgenerated = '' ORDER BY oid, attnum
LOOP BEGIN
    done = 0;
    LOOP /* The rows that moved fill new pages, which need room in their turn. */
        pages = pg_relation_size(target.name) / 8192;
        EXIT WHEN pages = done;
        EXECUTE format('UPDATE ONLY %s SET %2$I = %2$I WHERE ctid = ANY ($1)', target.name,
            target.attname)
        USING ARRAY(SELECT format('(%s,{_ROW})', n)::tid FROM generate_series(done, pages - 1) n);
        done = pages;
    END LOOP;
EXCEPTION WHEN OTHERS THEN NULL; /* Such as a row that breaks a check which is NOT VALID. */
END; END LOOP; END $room$;"""


def room_sql(tables: Iterable[str]) -> str:
    """Gives one line that rewrites a row of each page, in those tables and any that functions do.

    No trigger fires, and no value changes.
    """
    hashes = sorted(hashlib.md5(name.encode(errors="replace")).hexdigest() for name in tables)
    return " ".join(_SQL.replace("{hashes}", ",".join(hashes)).split()) + "\n"

"""SQL that the filter puts before a dump's statement, on the same line, so that it can run."""

import re

from bufferlab.engines.postgres.databases import compiling, libc_characters
from bufferlab.inputs.quoting import masked

# pg_dump empties the search path, and version 17 does so itself while it builds an index. A
# function that names another without its schema then fails. verbs.sh takes this back at the end.
LEND_SEARCH_PATH = (
    b"DO $lend$ DECLARE f oid; path text := pg_catalog.concat_ws(', ', "
    b"NULLIF(NULLIF(pg_catalog.current_setting('search_path'), ''), '\"\"'), 'public', "
    b"(SELECT pg_catalog.string_agg(pg_catalog.quote_ident(nspname), ', ' ORDER BY oid) "
    b"FROM pg_catalog.pg_namespace WHERE oid >= 16384 AND nspname !~ '^pg_')); "
    b"BEGIN FOR f IN SELECT p.oid FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l "
    b"ON l.oid = prolang WHERE p.oid >= 16384 AND prokind = 'f' AND lanname IN ('sql', 'plpgsql') "
    b"AND COALESCE(proconfig::text, '') !~ 'search_path=' LOOP "
    b"EXECUTE pg_catalog.format('ALTER FUNCTION %s SET bufferlab.lent = on SET search_path = %s', "
    b"f::pg_catalog.regprocedure, path); END LOOP; "
    b"EXCEPTION WHEN insufficient_privilege THEN END $lend$; "
)
_LOCALE = r"(?P<name>(?:[a-z]{2,3}_[A-Z]{2}|C(?=\.))(?:\.(?P<characters>[-\w]+))?(?:@\w+)?)"
_USED = re.compile(rf"""(?i:\bCOLLATE\s+(?:pg_catalog\.)?)"{_LOCALE}\"""")
_DEFINED = re.compile(rf"(?i:\b(?:locale|lc_collate|lc_ctype)\s*=\s*)'{_LOCALE}'")


def for_collations(statement: bytes) -> bytes:
    """Makes the C library's collations that a statement names. The lab has compiled only one."""
    if b"COLLAT" not in statement.upper():
        return b""
    text, made = statement.decode("latin-1"), dict[str, None]()
    is_icu = re.search(r"provider\s*=\s*'?icu", text, re.I)
    for found in [*_USED.finditer(text), *(() if is_icu else _DEFINED.finditer(text))]:
        name = found["name"]
        sql = "" if name[0] == "C" else compiling(name, libc_characters(found["characters"] or ""))
        if found.re is _USED:
            sql += f"""CREATE COLLATION IF NOT EXISTS pg_catalog."{name}" (locale = '{name}'); """
        made[sql] = None
    return "".join(made).encode()


_NAMES_ROLES = re.compile(
    rb"\s*(GRANT|REVOKE|ALTER|CREATE\s+(POLICY|SCHEMA|USER\s+MAPPING))\b", re.I
)
_ROLE = r'(?:"_*"|\w+)'
_ROLES = re.compile(
    rf"""(?:\bOWNER\s+TO|\bAUTHORIZATION|\bGRANTED\s+BY|\bFOR\s+(?:ROLE|USER)|\bMAPPING\s+FOR
    |\A\s*GRANT(?!.*\bON\b)|\b(?:GRANT|POLICY)\b[^(]*?(?:\([^()]*\)[^(]*?)*?\bTO|\bREVOKE\b.*?\bFROM)
    \s+({_ROLE}(?:\s*,\s*{_ROLE})*)""",
    re.I | re.X | re.S,
)
_NO_ROLE = re.compile(r"public|group|postgres|current_(user|role)|session_user|\"?pg_.*", re.I)


def roles_named(statement: bytes) -> list[str]:
    """Lists the owners and grantees, as the statement spells them."""
    if not _NAMES_ROLES.match(statement):
        return []
    code = masked(text := statement.decode("latin-1"), backslash_escapes=False)
    # A membership names roles on both sides of its TO.
    lists = list(_ROLES.finditer(code))
    lists += re.finditer(rf"\A\s*GRANT(?!.*\bON\b).*?\bTO\s+({_ROLE})", code, re.I | re.S)
    spans = (x.span() for y in lists for x in re.compile(_ROLE).finditer(code, *y.span(1)))
    names = (text[start:end] for start, end in spans)
    return [name for name in names if not _NO_ROLE.fullmatch(name) and name[0] not in "'$"]


def making_role(name: str) -> bytes:
    """Makes a role that the dump names and does not define.

    Its memberships are not known, so it may read and write all. Row security still applies to it.
    """
    return (
        f"DO $role$ BEGIN CREATE ROLE {name}; GRANT pg_read_all_data, pg_write_all_data TO {name}; "
        "EXCEPTION WHEN duplicate_object OR insufficient_privilege THEN END $role$; "
    ).encode("latin-1")

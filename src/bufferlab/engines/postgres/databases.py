"""Fits a dump's CREATE DATABASE to this server, and keeps its way of sorting and folding text."""

import re
from collections import Counter

_USUAL_LANGUAGE = "en_US"  # As in verbs.sh, which also sets LOCPATH.
_START = re.compile(r"""\s*CREATE\s+DATABASE\s+("([^"]|"")*"|[^\s;]+)""", re.I)
_OPTION = re.compile(
    r"""\b(?!WITH\b|CONNECTION\b)(\w+)(?:\s*=\s*|\s+)('[^']*'|"[^"]*"|[-\w]+)""", re.I
)
_OF_THAT_HOST = ("OWNER", "TABLESPACE", "COLLATION_VERSION", "ICU_RULES")
_OF_LIBC = ("LOCALE", "LC_COLLATE", "LC_CTYPE")
_BUILT_IN = re.compile(r"C|POSIX|C\.utf-?8", re.I)
_LANGUAGE = re.compile(r"([a-z]{2,3})[-_]([A-Z]{2})(?:\.[-\w]+)?(@\w+)?")
# The C library's name for each of the server's encodings.
_CHARACTER_MAPS = {
    **dict.fromkeys(("UTF8", "UNICODE", "SQLASCII"), "UTF-8"),
    **{
        f"LATIN{n}": f"ISO-8859-{part}"
        for n, part in enumerate((1, 2, 3, 4, 9, 10, 13, 14, 15, 16), 1)
    },
    **{f"ISO8859{part}": f"ISO-8859-{part}" for part in (1, 5, 6, 7, 8)},
    **{f"WIN{page}": f"CP{page}" for page in range(1250, 1259)},
    **{f"EUC{land}": f"EUC-{land}" for land in ("JP", "KR", "TW")},
    **{"KOI8R": "KOI8-R", "KOI8U": "KOI8-U", "EUCCN": "GB2312"},
}


def for_this_server(statement: str, changes: Counter[str]) -> str:
    """Rewrites a CREATE DATABASE so that the lab's server can run it.

    The statement has no comments, and no semicolon. What this gives has as many lines.
    """
    if not (start := _START.match(statement)):
        return statement
    rest = statement[start.end() :]
    written = {found[1].upper(): found[2].strip("'\"") for found in _OPTION.finditer(rest)}
    if written.keys() & set(_OF_THAT_HOST):
        changes["a database's owner, tablespace or collation rules"] += 1
    locales, made = _locales(written, changes), ""
    for name in sorted({name for name in locales.values() if not _BUILT_IN.fullmatch(name)}):
        made += compiling(name, re.split("[.@]", name)[1])
    if start[1] in ("postgres", '"postgres"'):  # Ours would keep its own locale.
        made += "DROP DATABASE IF EXISTS postgres; "
    dropped = {*_OF_THAT_HOST, *_OF_LIBC}
    if "BUILTIN_LOCALE" in written or written.get("LOCALE_PROVIDER", "").lower() == "builtin":
        dropped |= {"LOCALE_PROVIDER", "BUILTIN_LOCALE"}
    rest = _OPTION.sub(lambda x: "\n" * x[0].count("\n") if x[1].upper() in dropped else x[0], rest)
    added = "".join(f" {option} '{name}'" for option, name in locales.items())
    if locales and "TEMPLATE" not in written:  # Only that one may have another locale.
        added += " TEMPLATE template0"
    return f"{made}{start[0]}{rest}{added}"


def compiling(name: str, characters: str) -> str:
    """Gives SQL that has the server compile a locale, under that name."""
    source = re.sub(r"\.[^@]*", "", name)
    localedef = f"localedef -i {source} -f {characters} $LOCPATH/{name}"
    return f"COPY (SELECT WHERE false) TO PROGRAM 'test -d $LOCPATH/{name} || {localedef}'; "


def libc_characters(written: str) -> str:
    """Gives the character map that the end of a locale's name, such as `utf8`, stands for."""
    plain = {re.sub(r"\W", "", name): name for name in _CHARACTER_MAPS.values()}
    return plain.get(re.sub(r"\W", "", written).upper(), "UTF-8")


def _locales(written: dict[str, str], changes: Counter[str]) -> dict[str, str]:
    """Gives the locales by option, as this server will know them. Empty for the template's."""
    encoding = re.sub(r"[\W_]", "", written.get("ENCODING", "UTF8")).upper()
    characters = _CHARACTER_MAPS.get(encoding)
    named = {option: written[option] for option in _OF_LIBC if option in written}
    if "BUILTIN_LOCALE" in written:  # Version 17's own, which sort as C does.
        named = {"LOCALE": written["BUILTIN_LOCALE"]}
    elif not named and characters != "UTF-8":
        named = {"LOCALE": _USUAL_LANGUAGE}

    def known_here(name: str) -> str:
        if _BUILT_IN.fullmatch(name):
            return name
        if characters and (found := _LANGUAGE.fullmatch(name)):
            return f"{found[1]}_{found[2]}.{characters}{found[3] or ''}"
        stand_in = f"{_USUAL_LANGUAGE}.{characters}" if characters else "C"
        changes[f"the locale {name[:60]}, to {stand_in}"] = 1
        return stand_in

    return {option: known_here(name) for option, name in named.items()}

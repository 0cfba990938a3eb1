"""Finds the tables whose rows a workload's text updates, and to which it seldom adds any.

A script may be Lua, so this reads words and not SQL. A name that is no table's does no harm.
"""

import re
import string
from collections import Counter

CHANGE = r"""(?:(UPDATE)|INTO)\s+(?:ONLY\s+)?(?:(?:"[^"]+"|\w+)\.)?(?:"([^"]+)"|(\w+))"""
"""Gives the word UPDATE, and a quoted name or a plain one. PostgreSQL reads it as Python does."""
UPDATES_AN_INSERT = 10
"""With fewer, new rows would soon fill the gaps that updates leave."""
_FOLDED = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def updated_tables(text: str) -> set[str]:
    """Gives each name without its schema, and without its last digits, which a script may add."""
    weights = Counter[str]()
    for is_an_update, quoted, plain in re.findall(rf"\b{CHANGE}", text, re.I):
        name = (quoted or plain.translate(_FOLDED)).rstrip(string.digits)
        weights[name] += 1 if is_an_update else -UPDATES_AN_INSERT
    return set(+weights) - {"set", "of"}

"""Reads settings that a command line gives as KEY=VALUE."""

from collections.abc import Sequence
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.base.names import choose, fold
from bufferlab.inputs.sources import parse_toml
from bufferlab.model.settings import LIST_SETTINGS, TABLE_SETTINGS, Settings


def read_assignments(assignments: Sequence[str], flag: str = "--set") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise BadInput(f"{flag} {assignment}: no value", hint=f"write {flag} KEY=VALUE")
        table, dot, name = key.partition(".")
        if dot:
            is_a_table = choose(table, Settings.model_fields, "setting") in TABLE_SETTINGS
            if not is_a_table or not isinstance(values.setdefault(fold(table), {}), dict):
                raise BadInput(f"{flag} {assignment}: {table} is not a table of names")
            values[fold(table)][name] = text
            continue
        try:
            value = parse_toml(f"value = {text}")["value"]
        except ValueError:
            value = text
        if fold(key) in LIST_SETTINGS:
            value = [*values.get(fold(key), ()), *(value if isinstance(value, list) else [value])]
        values[fold(key)] = value
    return values

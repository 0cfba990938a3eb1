"""Which of MariaDB's caches `cache` sizes, for a dump's mix of tables."""

import pytest

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.settings import read_settings
from bufferlab.model.profile import load_profile

POOL, KEYS, PAGES = "innodb_buffer_pool_size", "key_buffer_size", "aria_pagecache_buffer_size"


@pytest.mark.parametrize(
    ("kinds", "values", "swept", "others"),
    [
        ({"": GIB}, {}, POOL, {KEYS: "1M", PAGES: "1M"}),
        ({"": GIB, "myisam": 20 * MIB}, {}, POOL, {KEYS: "32M", PAGES: "1M"}),
        ({"myisam": GIB}, {"io": "direct"}, KEYS, {POOL: "8M", PAGES: "1M"}),
        ({"aria": GIB, "": 500 * MIB, "csv": 2 * GIB}, {}, PAGES, {POOL: "128M", KEYS: "1M"}),
        ({"myisam": GIB}, {"tables": "innodb"}, POOL, {KEYS: "128M", PAGES: "1M"}),
    ],
)
def test_the_cache_is_that_of_the_most_bytes(kinds, values, swept, others):
    settings = read_settings(values)
    engine = engine_of(load_profile(), settings, kinds)
    assert engine.cache_variable == engine.own_work.cache_setting == swept
    variables = engine.variables(settings)
    assert {name: variables[name] for name in (POOL, KEYS, PAGES) if name in variables} == others


def test_an_option_for_that_cache_is_refused():
    settings = read_settings({"options": {KEYS: "64M"}})
    with pytest.raises(BadInput, match="key_buffer_size belongs to the setting cache"):
        engine_of(load_profile(), settings, {"myisam": GIB})

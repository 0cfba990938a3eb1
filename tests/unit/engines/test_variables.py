"""The servers' variables that follow from other settings, and what the report says of them."""

import pytest
from records import stored

from bufferlab.base.errors import BadInput
from bufferlab.engines.postgres.engine import Postgres
from bufferlab.inputs.settings import read_settings
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile
from bufferlab.report.groups import groups_of
from bufferlab.report.page.findings import observations


@pytest.mark.parametrize(
    ("values", "size", "cost"),
    [
        ({"ram": "1G"}, "768MB", "4"),
        ({"ram": "2G", "disk_speed": "ssd"}, "1536MB", "1.1"),
        ({"ram": "1G", "cache": "900M", "disk_speed": "100 iops"}, "900MB", "4"),
        ({"memory_limit": "400M", "disk_speed": "host"}, "300MB", None),
        ({"options": {"Effective_Cache_Size": "1GB", "random_page_cost": 2}}, "1GB", "2"),
    ],
)
def test_the_planner_follows_the_machine_unless_the_user_says_otherwise(values, size, cost):
    found = Postgres("bookworm").variables(read_settings(values))
    assert (found["effective_cache_size"], found.get("random_page_cost")) == (size, cost)


def test_the_report_says_so_only_of_runs_in_which_it_did(tmp_path):
    run = stored(tmp_path / "run", '[sweep]\nram = ["1G", "2G", "4G"]')
    assert "planner" not in " ".join(observations(groups_of(run)))
    for group, size in zip(groups_of(run), ["1MB", "1MB", "2MB"], strict=True):
        group.records[0]["from_machine"] = {"effective_cache_size": size, "random_page_cost": "4"}
    said = "effective_cache_size = 1MB (2MB with ram=4096M); random_page_cost = 4."
    assert said in observations(groups_of(run))[-1]


@pytest.mark.parametrize(
    ("fixed", "owner"),
    [
        ('engine = "postgres"\noptions.shared_buffers = "64MB"', "cache"),
        ('engine = "postgres"\ncache = "32M"\noptions.Shared-Buffers = 4096', "cache"),
        ('engine = "postgres"\nhuge_pages = true\noptions.huge_pages = "off"', "huge_pages"),
        ('huge_pages = true\noptions.large_pages = "off"', "huge_pages"),
    ],
)
def test_an_option_that_a_setting_owns_is_refused_before_any_boot(tmp_path, fixed, owner):
    (tmp_path / "a.toml").write_text(f"[fixed]\n{fixed}")
    with pytest.raises(BadInput, match=f"belongs to the setting {owner}"):
        load_experiment(tmp_path / "a.toml", load_profile())

import pytest
from helpers import CHECKOUT, read_rows
from records import stored

import bufferlab as api
from bufferlab.model.metrics import METRICS, markdown_table, metric_named
from bufferlab.report.claims import verdicts


def test_the_docs_list_the_declared_metrics():
    assert markdown_table() in (CHECKOUT / "docs/results.md").read_text(), "run `make docs`"


def test_every_figure_of_a_real_run_is_declared():
    records = api.load(CHECKOUT / "tests/data/format-1/results").records.values()
    columns = {name for record in records for name in record["results"]}
    assert {name for name in columns if not metric_named(name)} == {"workload_sha256"}


@pytest.mark.parametrize("name", [*METRICS, "cache_mb", "tps / clients", "out_mine"])
def test_a_claim_can_be_about_any_column_of_numbers(tmp_path, name):
    claim = f'id = "A"\nsource = "s"\nsays = "x"\ntest = [{{measure = "{name}", at_least = 0.5}}]'
    # A few repetitions of one event, or of one "yes", would decide nothing.
    figures = {x.name: 1 if x.unit == "ratio" else 10**6 for x in METRICS.values()} | {
        "out_mine": 9
    }
    run = stored(tmp_path / "run", f"repetitions = 9\n[[claim]]\n{claim}", lambda *_: figures)
    assert verdicts(run)[0].outcome == "reproduced"
    assert METRICS.keys() <= read_rows(run.folder)[0].keys()

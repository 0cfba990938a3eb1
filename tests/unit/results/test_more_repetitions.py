"""Cells with more repetitions than the others, and a run that goes on with more."""

import pytest
from records import stored

from bufferlab.base.errors import BadInput
from bufferlab.campaign.listing import describe
from bufferlab.campaign.shards import Shard
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile
from bufferlab.results.store import load_results, open_results

SWEEP = 'title = "T"\n[sweep]\nclients = [1, 2]\n'
MORE = SWEEP + '[more_repetitions]\n"Clients=2" = 5\n'


def plan(folder, text):
    (folder / "plan.toml").write_text(text)
    return load_experiment(folder / "plan.toml", load_profile())


def test_a_finished_run_goes_on_with_only_what_was_added(tmp_path):
    run, more = stored(tmp_path / "run", SWEEP), plan(tmp_path, MORE)
    with open_results(run.folder, more, run.images):
        pass
    again = load_results(run.folder)
    assert [each.key for each in again.pending()] == ["cell0002-rep004", "cell0002-rep005"]
    assert len(again.records) == 6
    assert again.experiment.identity == more.identity != run.experiment.identity
    assert "2 cells x 3 repetitions + 2 = 8 boots" in describe(more)
    assert [len(Shard(n, 2).keys_in(more)) for n in (1, 2)] == [4, 4]


@pytest.mark.parametrize("other", [SWEEP, f"seed = 2\n{MORE}", MORE.replace("[1,", "[3, 1,")])
def test_fewer_repetitions_or_another_experiment_leave_the_folder_alone(tmp_path, other):
    run = stored(tmp_path / "run", MORE)
    with (
        pytest.raises(BadInput, match="different experiment"),
        open_results(run.folder, plan(tmp_path, other), run.images),
    ):
        pass
    assert len(load_results(run.folder).records) == 8


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('"clients=22" = 5', "did you mean 'clients=2'"),
        ('"clients=2" = 2', "more_repetitions.clients=2"),
        ('"clients=2" = 5\n"CLIENTS=2" = 6', "given twice"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, table, said):
    with pytest.raises(BadInput, match=said):
        plan(tmp_path, f"{SWEEP}[more_repetitions]\n{table}")


def test_cells_may_be_added_at_the_end(tmp_path):
    run = stored(tmp_path / "run", SWEEP)
    with open_results(run.folder, plan(tmp_path, SWEEP.replace("2]", "2, 3]")), run.images) as more:
        assert len(more.records) == 6 and {x.cell.name for x in more.pending()} == {"clients=3"}

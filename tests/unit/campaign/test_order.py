from records import stored

from bufferlab.campaign.order import in_order


def test_rounds_are_kept_and_the_longest_of_each_goes_first(tmp_path):
    run = stored(tmp_path / "run", '[sweep]\ncache = ["64M", "1536M"]', only=lambda _: False)
    taken = [(each.number, each.cell.number) for each in in_order(run.pending())]
    assert taken == [(number, cell) for number in (1, 2, 3) for cell in (2, 1)]

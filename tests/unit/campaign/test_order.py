from records import stored

from bufferlab.campaign import forecast
from bufferlab.campaign.order import in_order


def test_rounds_are_kept_and_the_longest_of_each_goes_first(tmp_path):
    run = stored(tmp_path / "run", '[sweep]\ncache = ["64M", "1536M"]', only=lambda _: False)
    taken = [(each.number, each.cell.number) for each in in_order(run.pending())]
    assert taken == [(number, cell) for number in (1, 2, 3) for cell in (2, 1)]


def test_once_their_times_are_known_those_decide_within_a_round(tmp_path, monkeypatch):
    run = stored(tmp_path / "run", '[sweep]\ncache = ["64M", "1536M"]', only=lambda _: False)
    waiting, now, taken = in_order(run.pending()), [0], []
    monkeypatch.setattr(forecast.time, "monotonic", lambda: now[0])
    timing = forecast.Forecast(waiting)
    while waiting:
        waiting.remove(each := timing.next_of(waiting))
        timing.begin(each)
        now[0] += {1: 90, 2: 30}[each.cell.number]
        timing.end(each)
        taken.append((each.number, each.cell.number))
    assert taken == [(1, 2), (1, 1), (2, 1), (2, 2), (3, 1), (3, 2)]

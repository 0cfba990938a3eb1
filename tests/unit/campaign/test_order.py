from records import stored

from bufferlab.campaign.order import Order

SWEEP = '[sweep]\ncache = ["64M", "1536M"]'


def order_of(tmp_path, text):
    return Order(stored(tmp_path / "run", text, only=lambda _: False).pending())


def test_the_longest_cell_starts_first_and_keeps_its_guest(tmp_path):
    order = order_of(tmp_path, SWEEP)
    first, second = order.start_another(), order.start_another()
    assert [first.key, second.key] == ["cell0002-rep001", "cell0001-rep001"]
    assert [order.go_on_with(second.cell).number for _ in range(2)] == [2, 3]
    assert order.go_on_with(second.cell) is None
    assert order.start_another() is None, "filling another guest would take longer than the rest"


def test_many_repetitions_of_one_cell_are_shared(tmp_path):
    order = order_of(tmp_path, "repetitions = 9")
    assert [order.start_another().number for _ in range(3)] == [1, 2, 3]


def test_on_the_hosts_clock_the_rounds_are_kept(tmp_path):
    order = order_of(tmp_path, f'[fixed]\nclock = "host"\n{SWEEP}')
    taken = list(iter(order.start_another, None))
    assert [(x.number, x.cell.number) for x in taken] == [(n, c) for n in (1, 2, 3) for c in (1, 2)]
    left = [order.share_left(each) for each in taken]
    assert left == sorted(left, reverse=True) and left[0] < 1 and left[-1] == 0

import math

import pytest

from bufferlab.stats.queueing import Station, throughput


def rate(clients, *stations):
    return throughput(clients, lambda _: stations)


def test_one_client_waits_for_each_in_turn():
    assert rate(1, Station(0.002, servers=2), Station(0.008)) == pytest.approx(100)


def test_two_equal_stations_follow_the_textbook():
    assert rate(4, Station(0.01), Station(0.01)) == pytest.approx(100 * 4 / 5)


def test_many_clients_meet_the_bottleneck_with_its_background():
    assert rate(100, Station(0.004, 0.001), Station(0.01, servers=math.inf)) == pytest.approx(
        200, rel=0.01
    )


def test_work_that_nobody_waits_for_costs_nothing_until_its_disk_is_full():
    waiting = Station(0.01, servers=math.inf)
    assert rate(8, waiting, Station(0, 0.001)) == pytest.approx(800)
    assert rate(8, waiting, Station(0, 0.002)) == pytest.approx(500)

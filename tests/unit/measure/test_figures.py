from bufferlab.measure.workloads.command import printed_figures


def test_a_figure_is_read_however_it_is_printed():
    printed = "IOPS=120\nbig=4.2E+08\nsmall=.25\n padded = 7 \ncrlf=7\r\np99.9=3\nsays x=1\n"
    assert printed_figures(printed) == {
        **{"out_iops": 120, "out_big": 4.2e8, "out_small": 0.25},
        **{"out_padded": 7, "out_crlf": 7, "out_p99_9": 3},
    }


def test_what_cannot_be_used_is_named(capsys):
    assert printed_figures("of_memory=5\ntook=7ms\ntwice=1\ntwice=2\n") == {"out_twice": 2}
    said = capsys.readouterr().err
    assert all(f"figure {name} " in said for name in ("of_memory", "took", "twice"))

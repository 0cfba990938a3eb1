import pytest

from bufferlab.base.errors import BadInput
from bufferlab.bench.real_drives import Request, demerits, read_trace
from bufferlab.bench.session import Session
from bufferlab.conformance.expect import NotApplicable


def test_a_trace_is_read_or_its_bad_line_is_named(tmp_path):
    path = tmp_path / "mine.trace"
    path.write_bytes(b"\xef\xbb\xbfR Hit  70 4 512.5 9.0\r\n\r\nw Hit 8 16 600 0\r\n")
    assert read_trace(path) == [Request("R", 70, 4, 9, 512.5), Request("W", 8, 16, 0, 600)]
    path.write_text("R Hit 70 4 512.5 9.0\nR Hit 70 4 nan 9.0\n")
    with pytest.raises(BadInput, match="line 2"):
        read_trace(path)


def test_with_no_trace_the_benchmark_says_why_it_is_skipped(tmp_path):
    with pytest.raises(NotApplicable, match="--trace"):
        next(demerits(Session(None, tmp_path)))

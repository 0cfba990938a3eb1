"""What `capture` copies of a log, and what it makes of an address."""

import pytest

from bufferlab.base.errors import BadInput
from bufferlab.capture.following import Follower
from bufferlab.capture.servers import server_at


def test_a_log_is_followed_from_its_end_through_each_kind_of_rotation(tmp_path):
    def write(name, text, mode="a"):
        with (tmp_path / name).open(mode) as file:
            file.write(text)

    write("pg-1.log", "old\n")
    write("pg-0.log", "older\n")
    with (tmp_path / "copy").open("wb") as sink, Follower(tmp_path / "pg-1.log", sink) as follower:
        write("pg-1.log", "a\n")
        write("pg-2.log", "b, a long line\n")
        assert follower.copy(b"long") and not follower.copy(b"gone")
        write("pg-2.log", "c\n", "w")
        (tmp_path / "pg-2.log").rename(tmp_path / "pg-2.log.old")
        write("pg-2.log", "d\nhalf")
        follower.copy(b"d")
    assert (tmp_path / "copy").read_text() == "a\nb, a long line\nc\nd\n"


@pytest.mark.parametrize(
    "url", ["shop", "http://a:secret@h/shop", "mysql://a:secret@h", "mysql://a:secret/x"]
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(BadInput) as refusal:
        server_at(url)
    assert "secret" not in refusal.value.explain() and "postgresql://" in refusal.value.hint

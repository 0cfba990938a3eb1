import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.base.sizes import MIB, format_size, parse_size


@pytest.mark.parametrize("text", ["256M", "256 mb", "0.25GiB", " 256MiB ", "262144k", ".25 G"])
def test_spellings_of_one_size(text):
    assert parse_size(text) == 256 * MIB


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("256", "no unit"),
        (256, "no unit"),
        ("1,024M", "not a size"),
        ("-1M", "not a size"),
        ("0.3K", "whole number"),
        (True, "not a size"),
    ],
)
def test_refusals_give_the_reason(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_size(text)


@given(st.integers(0, 2**45))
def test_a_formatted_size_reads_back(size):
    assert parse_size(format_size(size)) == size


@given(st.text() | st.from_regex(r"[0-9.]+ ?[kmgKMG]?i?[bB]?", fullmatch=True))
def test_any_text_is_a_size_or_a_refusal(text):
    try:
        assert parse_size(text) >= 0
    except ValueError as error:
        assert repr(text) in str(error)

"""The guest's date, as a setting."""

from datetime import UTC, datetime

USUAL_DATE = "2037-01-01"
"""After that of any file, and before 32-bit time ends."""
_YEARS = range(1980, 2038)


def read_date(value: object) -> str:
    """Gives it in UTC, and without its time if that is midnight."""
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not like 2026-03-10 or 2026-03-10 09:30") from None
    if moment.year not in _YEARS:
        raise ValueError(f"{value} is not in the years {_YEARS[0]} to {_YEARS[-1]}")
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")

"""The table `advice` of an experiment file, which says how to read its cells as an answer."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from bufferlab.base.sizes import largest_unit, parse_size
from bufferlab.model.setting_types import fault_in_words

LONGER = ", for longer"
"""Ends the name of a cell that repeats another with a longer window."""


class Question(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    setting: str
    """The server's own name for its cache's size."""
    sizes: dict[str, Annotated[str, AfterValidator(lambda size: largest_unit(parse_size(size)))]]
    """The cells to choose from, each with its cache on the real server. The others are what-ifs."""
    today: str = ""
    """The cell that has the server's present value, if that is known."""
    no_today: str = ""
    """Otherwise, why it is not known and how to give it."""
    against: dict[str, str] = {}
    """The cell to set a what-if against, where that is not the one with the same cache."""
    is_shrunk: bool = False
    """Whether the guest has only a share of the server's memory, to suit a sample."""
    notes: list[str] = []
    """What the cells assume, and what could not be tried."""

    def size_of(self, cell_name: str) -> str | None:
        """Gives None for a what-if."""
        return self.sizes.get(cell_name.removesuffix(LONGER))


def read_question(table: object) -> Question:
    """Raises ValueError, which names the key."""
    if not isinstance(table, Mapping):
        raise ValueError("it is a table, which `advise` writes")
    try:
        return Question.model_validate(table)
    except ValidationError as failure:
        raise ValueError(fault_in_words(failure)) from None

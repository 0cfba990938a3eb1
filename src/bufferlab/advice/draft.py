"""An experiment that `advise` writes, as the text of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomli_w

EXPERIMENT = "experiment.toml"

Values = dict[str, Any]


@dataclass(frozen=True)
class Draft:
    title: str
    """The report's heading."""
    fixed: Values
    """The settings of every cell."""
    cells: Sequence[Values]
    """Each has its name."""
    question: Values = field(default_factory=dict)
    """The table `advice`."""
    other_files: Mapping[str, str] = field(default_factory=dict)
    """What its settings name, and the user does not have."""
    repetitions: int = 1
    """Fixed beforehand: a run that stops once its intervals look narrow keeps the luckiest."""
    comment: str = ""
    """Says how its windows were planned."""

    @property
    def text(self) -> str:
        """Further cells only add to its end."""
        top = {"title": self.title, "repetitions": self.repetitions, "fixed": self.fixed}
        top |= {"advice": self.question} if self.question else {}
        comment = "".join(f"# {line}\n" for line in self.comment.splitlines())
        # Written one by one, so that each cell's tables follow it.
        cells = (tomli_w.dumps({"cell": cell}).removeprefix("[cell]\n") for cell in self.cells)
        return "\n".join([comment + tomli_w.dumps(top), *(f"[[cell]]\n{x}" for x in cells)])

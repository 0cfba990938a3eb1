"""A workload that a client program of the engine disk runs, from a seed."""

import itertools
import re
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import CONTROL_INSIDE, SETTINGS_FOLDER, Database
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import log_in
from bufferlab.engines.steps import Clients, Step, Window
from bufferlab.engines.tally import Explain
from bufferlab.inputs.own_files import built_in, name_and_weight, path_of
from bufferlab.inputs.quoting import replaced_in_code
from bufferlab.inputs.sources import read_text
from bufferlab.inputs.updates import updated_tables
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.parts import PROGRAMS
from bufferlab.model.setting_types import SettingError
from bufferlab.replay.plain_sql import require_plain_spaces


@dataclass(frozen=True)
class UserScript:
    name: str
    """As the settings spell it."""
    path: str
    """In the guest; or a built-in one's name."""
    weight: int
    """How often it runs, against the others."""
    text: str | None
    """None for a built-in one."""


class Server(Protocol):
    """A database that is up, in a guest or on the host."""

    @property
    def own_work(self) -> OwnWork: ...

    def query(self, sql: str) -> list[list[str]]: ...


class Program(Streamed):
    backslash_escapes: ClassVar[bool]
    """Whether a backslash escapes in its scripts' quoted text."""
    own_lines: ClassVar[re.Pattern[str]]
    """Matches the lines of its own report, and not what a script or a server made it print."""
    updated_by: ClassVar[Mapping[str, str]]
    """The large table that a built-in script updates, and adds no row to."""

    @abstractmethod
    def prepare(self, database: Database, seed: int) -> tuple[Sequence[str], Explain]:
        """Puts its scripts into the guest, and gives its arguments and what explains its errors."""

    @abstractmethod
    def plain_arguments(
        self, server: Server, seed: int, count: int, rate: float | None
    ) -> Sequence[str]:
        """Gives the arguments to run it without the lab, on scripts as the user wrote them."""

    @abstractmethod
    def statements(self, database: Database) -> Mapping[tuple[int, int], str]:
        """Gives the statements that it has run, by the two numbers that clients time them under."""

    def variables(self) -> Mapping[str, str]:
        """Gives its environment."""
        return dict(self.settings.environment)

    @abstractmethod
    def loading_arguments(self, scale: int) -> Sequence[str]:
        """Gives the arguments with which it makes its own data."""

    def window_count(self, asked: int) -> int:
        return asked

    @property
    def scripts(self) -> list[UserScript]:
        settings, scripts = self.settings, []
        written = settings.script or PROGRAMS[settings.workload].built_in[:1]
        for number, (name, weight) in enumerate(map(name_and_weight, written), 1):
            if known := built_in(settings.workload, name):
                scripts.append(UserScript(known, known, weight, None))
            else:
                if log := log_in(path := path_of(settings, name)):
                    raise SettingError(
                        "script", f'{name} is a {log[1].name}; set workload = "replay"'
                    )
                text = read_text(path, MIB, 'a capture needs workload = "replay"')
                require_plain_spaces(path, text, self.backslash_escapes)
                scripts.append(UserScript(name, f"{SETTINGS_FOLDER}/script{number}", weight, text))
        return scripts

    def check(self, engine: Engine) -> None:
        super().check(engine)
        self.scripts  # noqa: B018 (reading them checks them)

    def updated_tables(self, engine: Engine) -> set[str]:
        scripts = self.scripts
        known = {self.updated_by[each.path] for each in scripts if each.path in self.updated_by}
        return known | updated_tables("\n".join(each.text or "" for each in scripts))

    def stream(self, database: Database, seed: str) -> Stream:
        number = int(digest_of(seed)[:7], 16) + 1  # To sysbench, 0 means the time of day.
        arguments, explain = self.prepare(database, number)
        variables = [f"{name}={value}" for name, value in self.variables().items()]
        words = ["exec", "env", *variables, CONTROL_INSIDE, "client", self.settings.workload]
        command = shlex.join([*words, *arguments])
        clients = Clients(database, self.settings.clients, command, are_kept=True, explain=explain)
        clients.texts = partial(self.statements, database)
        return _Runs(database, seed, self, clients)


def with_parameters(placeholder: str, sql: str, backslash_escapes: bool) -> str:
    """Replaces the placeholders with $1, $2 and so on."""
    numbers = (f"${number}" for number in itertools.count(1))
    return replaced_in_code(placeholder, numbers.__next__, sql, backslash_escapes)


@dataclass
class _Runs(Stream):
    """One run of the program, which pauses between steps."""

    program: Program
    """Knows its scripts and its report."""
    clients: Clients
    """The program's."""

    def sha256(self) -> str:
        return digest_of([self.program.settings.workload, self.seed])

    @property
    def window_count(self) -> int | None:
        count = self.program.settings.length_in_transactions
        return self.program.window_count(count) if count else super().window_count

    def run(self, step: Step) -> Window:
        try:
            return self.clients.run(step)
        except LabError as error:
            if any("\xa0" in (script.text or "") for script in self.program.scripts):
                error.hint = "the script has a no-break space, which SQL takes for a letter"
            raise

    def end(self) -> str:
        self.clients.end()
        output = self.clients.output.decode(errors="replace")
        if not self.program.settings.has_private_values:
            return output
        return "".join(f"{line[0]}\n" for line in self.program.own_lines.finditer(output))

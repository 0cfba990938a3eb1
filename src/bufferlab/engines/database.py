"""A database in a running guest."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.fitting import unfit_queries
from bufferlab.engines.housekeeping import Housekeeping
from bufferlab.engines.object_names import from_hex
from bufferlab.engines.own_work import OwnWork
from bufferlab.model.machine import data_disk_of
from bufferlab.model.record import Record
from bufferlab.model.schema import OWN
from bufferlab.model.settings import Settings
from bufferlab.vm import storage, tuning
from bufferlab.vm.agent import Job
from bufferlab.vm.guest import Guest

CONTROL_INSIDE = "/opt/bufferlab/engine"
CONTROL = f"in-engine {CONTROL_INSIDE}"
SETTINGS_FOLDER = "/tmp/bufferlab"
LOG_DIR = "/scratch/log"
START_SECONDS = 900
_SETTLING_LOOKS = 20
_SHORT_QUERY = 2000


def data_dir(dataset: str) -> str:
    return f"/{data_disk_of(dataset)}/{dataset}"


def settings_text(engine: Engine, settings: Settings, name: str) -> str:
    values = {
        "DATA_DIR": data_dir(settings.dataset),
        "LOG_DIR": LOG_DIR,
        "CACHE_MB": settings.cache // MIB,
        "CACHE_VARIABLE": engine.cache_variable,
        **engine.creation(settings),
    }
    if settings.dataset == OWN:
        values |= {"LAB_DATABASE": shlex.quote(name), "ENCODING": "UTF8"}
    return "".join(f"{key}={value}\n" for key, value in values.items())


@dataclass(frozen=True)
class CachedObject:
    """A table or an index. A number that the engine does not keep is None."""

    kind: str
    """`table`, `index` or `cache`."""
    cached_pages: int | None
    """How many are in the cache now."""
    physical_reads: int | None
    """Since the server's start."""

    def since(self, earlier: "CachedObject | None") -> "CachedObject":
        if self.physical_reads is None or not earlier:
            return self
        return replace(self, physical_reads=self.physical_reads - (earlier.physical_reads or 0))


@dataclass(frozen=True)
class Totals:
    start: int
    """Which start of the server they are counted from."""
    counts: dict[str, int]
    """By the column's name."""

    def since(self, earlier: "Totals | None") -> dict[str, int]:
        before = earlier.counts if earlier and earlier.start == self.start else {}
        return {name: count - before.get(name, 0) for name, count in self.counts.items()}


@dataclass
class Database:
    guest: Guest
    """Where it runs."""
    engine: Engine
    """Its engine's code."""
    settings: Settings
    """The cell's."""
    name: str = "lab"
    """Of the database that clients connect to."""
    raw_size: int = field(default=0, init=False)
    """How much of a raw partition holds the data."""
    from_machine: dict[str, str] = field(default_factory=dict, init=False)
    """The variables that the running server has because of the guest's RAM and drive."""
    unfit: set[str] = field(default_factory=set, init=False)
    """The kinds of query, as fitting.py names them, that this server does not answer."""

    @property
    def own_work(self) -> OwnWork:
        """Settings that need it were refused if the engine has none."""
        assert self.engine.own_work
        return self.engine.own_work

    def configure(self, variables: dict[str, str] | None = None) -> None:
        settings = self.settings
        variables = variables or self.engine.variables(settings)
        tuning.set_sysctls(self.guest, self.engine.sysctls(settings) | dict(settings.sysctl))
        self.guest.put(
            f"{SETTINGS_FOLDER}/settings", settings_text(self.engine, settings, self.name)
        )
        if settings.filesystem == "raw":
            variables |= self._move_to_raw()
        self.guest.put(f"{SETTINGS_FOLDER}/options", self.engine.options_text(variables))

    def _move_to_raw(self) -> dict[str, str]:
        """Moves the data file to a raw partition, and gives the variables that point there."""
        file = f"{data_dir(self.settings.dataset)}/{self.engine.raw_file}"
        device, self.raw_size = storage.move_to_raw(self.guest, self.settings, file)
        layout = self.engine.raw_layout(device, self.raw_size)
        # Start once with no options, to make the overflow file. With purge off, InnoDB would not.
        plain = self.engine.variables(self.settings.model_copy(update={"options": ()}))
        self.guest.put(f"{SETTINGS_FOLDER}/options", self.engine.options_text(plain | layout))
        self.guest.run(f"{CONTROL} start; {CONTROL} stop", timeout=START_SECONDS)
        return layout

    def explain_counters(self) -> None:
        """Tells `counters` and `db run`, in the guest's shell, how to read the engine's counts."""
        rows = {
            kind.upper(): "|".join(self.engine.counts[f"db_{kind}_reads"])
            for kind in ("logical", "physical")
        }
        queries = "".join(f"{query};\n" for query in self.engine.counter_queries)
        self.guest.put(f"{SETTINGS_FOLDER}/counters.sql", queries)
        variables = "".join(f"{name}='|{names}|'\n" for name, names in rows.items())
        self.guest.put(f"{SETTINGS_FOLDER}/counter-rows", variables)

    def start(self) -> None:
        self.guest.run(
            f"{CONTROL} start",
            timeout=START_SECONDS,
            what=f"starting {self.engine.name}",
            hint="a cache larger than ram and swap together stops it, and so does a bad name or "
            "value in options or config",
        )
        self.check_in()

    def check_in(self) -> None:
        """Prepares a server that has just started, and checks that its settings took effect."""
        if statements := self.engine.after_start_sql(self.settings):
            self.run_script(statements)
        rows = self.query(self.engine.read_back_query)
        if problems := self.engine.not_in_effect(self.settings, rows):
            raise LabError(
                f"a setting of {self.engine.name} did not take effect: {'; '.join(problems)}",
                hint="give a value that the server takes as it is, spelt as the server shows it",
            )
        self.from_machine = self.engine.in_force(self.engine.from_machine(self.settings), rows)
        if self.engine.is_from_own_tree:
            self.unfit = unfit_queries(self)
        if self.settings.huge_pages:
            tuning.require_huge_pages_taken(self.guest, self.settings)
        is_wanted = self.settings.workload != "lab" and self.settings.warmup_seconds
        if is_wanted and self.own_work.preloading_query:
            self._preload()

    def _preload(self) -> None:
        """Fills caches whose use cannot be sampled: with the indexes, and a share of each file."""
        settings, work = self.settings, self.own_work
        statements = (from_hex(row[0]) for row in self.query(work.preloading_query))
        self.run_script("".join(f"{statement};\n" for statement in statements))
        room = max(0, settings.memory - settings.cache)
        percent = min(100, 100 * room // max(1, sum(self.engine.bytes_by_kind.values())))
        script = (
            f"for file in {data_dir(settings.dataset)}/{work.kernels_files}; do "
            '[ -f "$file" ] || continue; '
            f'head -c $(($(stat -c %s "$file") * {percent} / 100)) "$file"; done >/dev/null'
        )
        self.guest.run(f"in-engine sh -c {shlex.quote(script)}", timeout=START_SECONDS)

    def choices(self) -> Record:
        """Gives what the lab chose for the server, for a repetition's record."""
        chosen: Record = {"from_machine": self.from_machine} if self.from_machine else {}
        if self.engine.main_kind:
            chosen["cache_setting"] = self.own_work.cache_setting
        return chosen

    def require_success(self, job: Job, what: str) -> None:
        """Raises if the job failed.

        A client that lost its server cannot say why, so the server's log is added.
        """
        if job.status and b"Lost connection" in job.stderr:
            log = self.guest.read(f"{SETTINGS_FOLDER}/server.log").splitlines()
            faults = [line for line in log if re.search("ERROR|Assertion|signal", line)]
            job.stderr += "".join(f"{line}\n" for line in faults[:8]).encode()
        self.guest.require_success(job, what)

    @property
    def step_queries(self) -> list[str]:
        """Those that run before and after each step of a workload."""
        kinds = {"counters": self.engine.counter_queries, "changes": self.engine.change_queries}
        return [query for kind in kinds if kind not in self.unfit for query in kinds[kind]]

    def step_counters(self, totals: Mapping[str, int]) -> dict[str, int]:
        """Takes their rows. What the server does not count stays 0, and is emptied in the end."""
        return self.engine.step_counters(defaultdict(int, totals) if self.unfit else totals)

    def totals(self) -> Totals | None:
        """Reads the database's counters. Gives None if it is not up."""
        job = self._ask(*self.engine.counter_queries)
        if job.status or not job.stdout or "counters" in self.unfit:
            return None
        rows = {name: int(value) for name, value in _rows_of(job)}
        return Totals(len(self.guest.read(f"{SETTINGS_FOLDER}/starts")), self.engine.counters(rows))

    def await_counts(self) -> None:
        """Waits for the counts of clients that have just left, but not long for one that stays."""
        if lag := self.engine.counts_lag_seconds:
            self.guest.run(f"sleep {lag}")
        query = self.engine.others_query
        for _ in range(_SETTLING_LOOKS if query else 0):
            if not self._ask(query).stdout:
                return

    def objects(self) -> dict[str, CachedObject]:
        def number(text: str) -> int | None:
            return None if text == "-1" else int(text)

        if "objects" in self.unfit:
            return {}
        rows = self.query(self.engine.objects_query(self.settings))
        return {
            name: CachedObject(kind, number(cached), number(reads))
            for name, kind, cached, reads in self.engine.objects(self.settings, rows)
        }

    def query(self, sql: str) -> list[list[str]]:
        job = self._ask(sql)
        self.guest.require_success(job, f"the SQL `{sql[:200].strip()}`")
        return _rows_of(job)

    def _ask(self, *queries: str) -> Job:
        """Runs short queries with the replayer, since the SQL client is slow to start."""
        if self.engine.own_work and all(";" not in x and len(x) < _SHORT_QUERY for x in queries):
            script = " && ".join(f"{CONTROL} replay -q -- {shlex.quote(x)}" for x in queries)
            return self.guest.attempt(script, timeout=START_SECONDS)
        text = "".join(f"{query};\n" for query in queries).encode()
        return self.guest.attempt(f"{CONTROL} batch", stdin=text, timeout=START_SECONDS)

    def checkpoint(self) -> None:
        """Writes all that is changed, in the database's cache and in the kernel's."""
        self.query(self.engine.checkpoint_sql)
        self.guest.run("sync", timeout=START_SECONDS)

    @property
    def housekeeping(self) -> Housekeeping | None:
        return None if self.unfit & {"housekeeping", "changes"} else self._housekeeping

    @cached_property
    def _housekeeping(self) -> Housekeeping | None:
        kind = self.engine.housekeeping
        return kind(self.guest, self.query, self.engine.traits) if kind else None

    def run_script(self, statements: str) -> str:
        return self.guest.run(
            f"{CONTROL} batch",
            stdin=statements.encode(),
            timeout=START_SECONDS,
            what=f"the SQL `{statements[:200].strip()}`",
        )


def _rows_of(job: Job) -> list[list[str]]:
    """Reads the client's rows, or the replayer's, which each begin with a word."""
    return split_rows(re.sub(r"(?m)^row\t", "", job.text))


def split_rows(output: str) -> list[list[str]]:
    """Fields are trimmed, since SQL*Plus pads them."""
    return [
        [value.strip() for value in line.split("\t")]
        for line in output.splitlines()
        if line.strip()
    ]

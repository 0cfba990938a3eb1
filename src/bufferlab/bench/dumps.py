"""What loading a dump costs, against the engine's own client."""

import itertools
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from bufferlab.base.files import scratch_folder
from bufferlab.base.sizes import MIB
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.datasets.dataset import dataset_stage
from bufferlab.datasets.loading import Loader
from bufferlab.engines.registry import engine_of
from bufferlab.stages.cache import Cache

_BYTES = 500 * MIB
_PAIRS = 5
_ROWS_AT_ONCE = 4000
_TABLE = "CREATE TABLE orders (id INT NOT NULL, customer INT, note VARCHAR(200){});\n"
_NOW = "\\! date +clock=%s.%N >&2\n"


class _AsInstalled(Loader):
    """A server with its usual settings, and not those for loading."""

    @property
    def variables(self) -> dict[str, str]:
        return self.engine.variables(self.wanted)


def load_time(session: Session) -> Iterator[Ratio]:
    for name in ("postgres", "mariadb"):
        ours, theirs = zip(*(_pair_of_loads(session, name) for _ in range(_PAIRS)), strict=True)
        yield Ratio(f"a dump's load / {name}'s client", ours, theirs, "s", at_most=1.5)


def _pair_of_loads(session: Session, name: str) -> tuple[float, float]:
    """Gives the lab's seconds, and the client's."""
    with scratch_folder("bench") as scratch:
        for folder in ("out", "work/inbox"):
            (scratch / folder).mkdir(parents=True)
        _write_dump(dump := scratch / "work/inbox/dump.sql", name)
        settings = session.lab.settings({"engine": name, "dump": str(dump)})
        image = session.lab.image(settings)
        stage = dataset_stage(image, settings)
        began = time.monotonic()
        built = Cache().build_afresh(stage, scratch / "ours")
        ours = time.monotonic() - began
        shutil.rmtree(built)
        engine = engine_of(image.profile, settings)
        client = _AsInstalled(image, engine, settings, scratch / "out", scratch / "work")
        client.run(["load-own", "restore", f"{client.inbox_inside}/dump.sql"], scratch / "log")
        start, end = map(float, re.findall("clock=(.*)", (scratch / "log").read_text()))
        return ours, end - start


def _write_dump(path: Path, engine: str) -> None:
    """Writes a dump as the engine's own tool would, between two readings of the clock."""
    is_postgres = engine == "postgres"
    with path.open("w") as file:
        file.write(
            _NOW + _TABLE.format("" if is_postgres else ", PRIMARY KEY (id), KEY (customer)")
        )
        file.write("COPY orders FROM stdin;\n" if is_postgres else "SET unique_checks = 0;\n")
        for first in itertools.count(0, _ROWS_AT_ONCE):
            rows = [
                (n, n * 7919 % 10**6, f"{n:x}-" * 28) for n in range(first, first + _ROWS_AT_ONCE)
            ]
            if is_postgres:
                file.writelines(f"{n}\t{customer}\t{note}\n" for n, customer, note in rows)
            else:
                file.write(f"INSERT INTO orders VALUES {','.join(map(repr, rows))};\n")
            if file.tell() > _BYTES:
                break
        keys = "\\.\nALTER TABLE orders ADD PRIMARY KEY (id);\nCREATE INDEX ON orders (customer);\n"
        file.write(keys * is_postgres + _NOW)

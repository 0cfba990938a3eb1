"""Spreads repetitions over a dask.distributed cluster. Only the coordinator writes results."""

import functools
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import sha256_of, write_atomically
from bufferlab.base.sizes import MIB
from bufferlab.campaign import worker
from bufferlab.campaign.outcome import Materials, keep
from bufferlab.inputs.own_files import path_of
from bufferlab.model.experiment import Repetition
from bufferlab.model.image import BOOTED
from bufferlab.results.store import Results

CONNECT_SECONDS = 30
NO_WORKER_SECONDS = 900
LOSSES_MAX = 3
TRANSFER_SECONDS = 600
_PIECE = 32 * MIB
_POLL_SECONDS = 0.25
_hash_of = functools.cache(sha256_of)


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput(
            "--scheduler needs dask.distributed",
            hint="install bufferlab with its `cluster` extra: pip install '.[cluster]'",
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise BadInput(f"--scheduler {address}: {error}", hint="as in tcp://HOST:8786") from None
    except OSError as error:
        raise LabError(
            f"cannot reach the scheduler at {address}: {error}", hint="start `dask scheduler` there"
        ) from None


def _files_of(materials: Materials) -> list[Path]:
    image, dataset = materials.image, materials.dataset
    return [*map(image.artifact, [*BOOTED, "emulator"]), dataset.data_disk, dataset.log_disk]


def _own_files(repetition: Repetition) -> list[Path]:
    settings = repetition.cell.settings
    return [path_of(settings, name) for name in settings.files_for_the_guest]


class Dispatcher:
    """Places each job itself: Dask alone would not give a guest on the host's clock two cores."""

    def __init__(self, client: Any, results: Results, materials: dict[int, Materials]) -> None:
        self._client, self._results, self._materials = client, results, materials
        self._waiting: deque[Repetition] = deque()
        self._running: dict[Any, tuple[str, Repetition]] = {}
        self._held: dict[str, set[str]] = {}
        self._losses: Counter[str] = Counter()
        self._stalled: set[str] = set()

    def run(self, pending: Sequence[Repetition], jobs: int | None = None) -> None:
        cores_a_guest = 2 if any(each.cell.settings.clock == "host" for each in pending) else 1
        self._waiting.extend(pending)
        last_worker_seen = time.monotonic()
        while self._waiting or self._running:
            cores = self._cores_by_worker()
            self._collect(set(cores))
            for address, count in cores.items():
                self._fill(address, jobs or max(1, count // cores_a_guest))
                last_worker_seen = time.monotonic()
            if time.monotonic() - last_worker_seen > NO_WORKER_SECONDS:
                raise LabError(
                    f"the scheduler has had no worker for {progress.duration(NO_WORKER_SECONDS)}",
                    hint="start `dask worker`, and repeat the command",
                )
            time.sleep(_POLL_SECONDS)

    def _cores_by_worker(self) -> dict[str, int]:
        with suppress(OSError, AttributeError):
            if self._client.status == "running":
                cores = self._client.nthreads(callback_timeout=TRANSFER_SECONDS)
                return {at: count for at, count in cores.items() if at not in self._stalled}
        raise LabError("the scheduler went away", hint="start it again, and repeat the command")

    def _fill(self, address: str, slots: int) -> None:
        while self._waiting and sum(at == address for at, _ in self._running.values()) < slots:
            repetition = self._waiting[0]
            materials = self._materials[repetition.cell.number]
            try:
                self._send_files(address, _files_of(materials) + _own_files(repetition))
            except TimeoutError:
                progress.warn(f"{address} stopped taking files, and gets no more work")
                self._stalled.add(address)
                return
            except OSError:
                if address in self._cores_by_worker():
                    raise
                return
            files = {path.name: _hash_of(path) for path in _files_of(materials)}
            experiment = self._results.experiment
            most_ram = max(cell.settings.ram for cell in experiment.cells)
            job = worker.Job(repetition, experiment.seed, materials, files, slots, most_ram)
            # Wrapped, so that Dask does not take the job's own fields for tasks.
            future = self._client.submit(
                functools.partial(worker.run_job, job),
                key=f"{repetition.key}-{uuid.uuid4().hex}",
                workers=[address],
            )
            self._running[future] = address, self._waiting.popleft()

    def _send_files(self, address: str, files: list[Path]) -> None:
        if address not in self._held:
            self._require_same_code(address)
        held = self._held.setdefault(address, set())
        unknown = {_hash_of(path): path for path in files if _hash_of(path) not in held}
        if not unknown:
            return
        sender = uuid.uuid5(uuid.NAMESPACE_URL, address).hex
        for digest in self._call(address, worker.lacking, list(unknown)):
            path = unknown[digest]
            progress.say(f"sending {path.name} to {address}")
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, max(size, 1), _PIECE):
                    piece = file.read(_PIECE)
                    self._call(address, worker.receive, digest, offset, piece, size, sender)
        held.update(unknown)

    def _require_same_code(self, address: str) -> None:
        try:
            theirs = self._call(address, worker.code_digest)
        except (ImportError, AttributeError):  # It has no such function.
            theirs = ""
        if theirs != worker.code_digest():
            raise LabError(
                f"the worker {address} has another version of bufferlab, or none",
                hint="install this one there, start the worker again, and repeat the command",
            )

    def _call(self, address: str, function: Callable[..., Any], *arguments: object) -> Any:
        options = {"workers": [address], "callback_timeout": TRANSFER_SECONDS}
        return self._client.run(function, *arguments, **options)[address]

    def _collect(self, alive: set[str]) -> None:
        for future, (address, repetition) in list(self._running.items()):
            if address in alive and not future.done():
                continue
            del self._running[future]
            label = f"{repetition.label}, on {address}"
            try:
                outcome, console = future.result(
                    timeout=CONNECT_SECONDS if address in alive else 0.1
                )
            except Exception as error:  # Dask passes on whatever ended the task or its worker.
                future.cancel()
                self._losses[repetition.key] += 1
                if self._losses[repetition.key] < LOSSES_MAX:
                    progress.say(f"{label}: lost, and will run again")
                    self._waiting.appendleft(repetition)
                    continue
                hint = "see the workers' logs; each needs this version of bufferlab"
                outcome, console = LabError(f"lost {LOSSES_MAX} times: {error!r}", hint=hint), b""
            write_atomically(self._results.console_path(repetition), console)
            image = self._materials[repetition.cell.number].image
            summary = keep(self._results, repetition, outcome, image)
            progress.say(f"{label}: {summary} ({len(self._waiting) + len(self._running)} left)")

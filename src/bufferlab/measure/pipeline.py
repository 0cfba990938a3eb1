"""The one way in which a stream of transactions is measured: fill, age, settle, window."""

import random

from bufferlab.engines.database import Database
from bufferlab.measure.ageing import MOST_AT_ONCE, age_caches
from bufferlab.measure.columns import measured
from bufferlab.measure.crowding import is_crowded_by_the_log
from bufferlab.measure.draining import drain_swap, may_be_draining
from bufferlab.measure.filling import fill_from_sample
from bufferlab.measure.long_run import long_run_columns
from bufferlab.measure.phases import Phases
from bufferlab.measure.settling import PROBE_TRANSACTIONS, Probe, settle
from bufferlab.measure.stream import Stream
from bufferlab.measure.watching import Watched
from bufferlab.model.image import Dataset
from bufferlab.model.record import Record
from bufferlab.vm import drives

SAMPLE_TRANSACTIONS = 460
# Warm-up is counted in transactions, so that it ends in the same state at any speed.
TRANSACTIONS_A_SECOND = 115
PROBES_OF_A_SHORT_STREAM = 3
OUTPUT_KEPT = 20_000


def measure_stream(plain: Stream, dataset: Dataset, fill_seed: str, phases: Phases) -> Record:
    """Gives a repetition's record. With no `warmup_seconds`, the window starts cold."""
    stream, database = Watched(plain, dataset), plain.database
    guest, settings = database.guest, database.settings
    if guest.agent.virtual:  # Or a replay would meet the platters alike in every repetition.
        guest.agent.wait_until(lambda: False, random.Random(stream.seed).random())
    probes = _warm_up(stream, dataset, fill_seed, phases) if settings.warmup_seconds else []
    drives.slow_down(guest, settings)
    phases.begin("measuring")
    deadlocks = _deadlocks(database)
    window, record = measured(database, stream.run_window, probes)
    record["results"] |= {
        "deadlocks": _deadlocks(database) - deadlocks,
        "workload_sha256": stream.sha256(),
    }
    phases.begin("timing a checkpoint")
    columns, record["long_run"] = long_run_columns(stream)
    record["results"] |= columns
    if notes := stream.notes():
        record["traffic"] = notes
    return record | {"output": window.output[-OUTPUT_KEPT:]}


def _warm_up(stream: Watched, dataset: Dataset, fill_seed: str, phases: Phases) -> list[Probe]:
    database, settings = stream.database, stream.database.settings
    probe = max(PROBE_TRANSACTIONS, 5 * settings.clients)
    first, sample = settings.warmup_seconds * TRANSACTIONS_A_SECOND, SAMPLE_TRANSACTIONS
    kept = 0
    if stream.left is not None:
        probe = min(probe, stream.left // (PROBES_OF_A_SHORT_STREAM + 1))
        first, kept = 0, probe * PROBES_OF_A_SHORT_STREAM
        sample = min(sample, stream.left - kept)

    phases.begin("filling the caches")
    sampled = None
    if (work := database.engine.own_work) and not work.preloading_query:
        sampled = stream.hurry(sample)
        if stream.can_hurry and settings.access != "scan":  # Hurrying leaves out the inserts.
            stream.run(TRANSACTIONS_A_SECOND)
        data_in_use = fill_from_sample(database, fill_seed)
        if is_crowded_by_the_log(database):
            stream.shielded_bytes = data_in_use
    else:
        stream.fill_by_queries(dataset, fill_seed)

    phases.begin("ageing the caches")
    if settings.access != "scan":
        age_caches(stream, sampled)
    while stream.left and stream.left > kept:
        stream.hurry(min(stream.left - kept, MOST_AT_ONCE))

    probes = _settled(stream, first, probe, phases)
    if stream.left is None and settings.access != "scan" and may_be_draining(settings, probes):
        phases.begin("ageing the caches")
        drain_swap(stream)
        probes = _settled(stream, first, probe, phases)
    return probes


def _settled(stream: Watched, first: int, probe: int, phases: Phases) -> list[Probe]:
    phases.begin("waiting for a steady state")
    stream.measure_start_up()
    stream.reserve_log(first + PROBES_OF_A_SHORT_STREAM * probe)
    return settle(stream, first, probe)


def _deadlocks(database: Database) -> int:
    work = database.engine.own_work
    return int(database.query(work.deadlocks_query)[0][0]) if work else 0

"""Made-up results, for testing what reads results."""

from bufferlab.lab.checking import load_experiment
from bufferlab.model.failures import Failure, errors_in_words
from bufferlab.model.profile import load_profile
from bufferlab.results.store import open_results

HOST = {"name": "here", "kind": "alike", "cpu": "x", "cores": 2, "system": "Linux", "qemu": "7.2"}
IMAGE = {
    "identity": "made up",
    "workload": "made up",
    "profile": {"base": "default", "kernel": "6.1", "system": "debian", "engine": "mariadb"},
    "hashes": dict.fromkeys(("emulator_source", "kernel", "system", "engine"), "0" * 64),
    "kernel_release": "6.1",
    "engine_version": "10.11",
    "caution": "",
    "unpinned": [],
    "method": {
        "clocks": ["virtual"],
        "cpu_speeds": ["160 mips"],
        "disks": "device",
        "qemu": "10.0",
        "code": "made up",
    },
}
RESULTS = {
    "transactions": 100,
    "queries": 274,
    "seconds": 2.0,
    "tps": 50.0,
    "latency_p95_ms": 30.0,
    "db_physical_reads": 100,
    "db_hit_ratio": 0.9,
    "getblk_misses": 0,
    "data_reads": 50,
    "share_database": 0.9,
    "share_page_cache": 0.05,
    "share_swap": 0.0,
    "share_disk": 0.05,
    "steady": True,
    "workload_sha256": "same",
}


ERROR = {
    "code": "42703",
    "meaning": "no such column",
    "statement": "SELECT card FROM users WHERE id = ?",
    "file": "shop.sql",
    "line": 7,
    "count": 25,
}


def fail(results, repetition):
    cause = f"25 of 125 transactions failed: {errors_in_words([ERROR])}"
    failure = Failure(cell=repetition.cell.name, cause=cause, hint="", log_tail="", errors=[ERROR])
    results.add_failure(repetition, failure)


def record(**results):
    return {
        "results": RESULTS | results,
        "series": [{"time": 2.0, "transactions": 100}],
        "host": HOST,
        "dataset": {"rows_sha256": "0" * 64, "bytes_on_disk": 1 << 20},
    }


def stored(
    folder, text, results_of=lambda cell, repetition: {}, only=lambda repetition: True, image=IMAGE
):
    path = folder.with_suffix(".toml")
    path.write_text(text if text.startswith("title") else f'title = "Made up"\n{text}')
    with open_results(
        folder, load_experiment(path, load_profile()), {"default": image}, path.name
    ) as results:
        for each in filter(only, results.pending()):
            results.add(each, record(**results_of(each.cell.number, each.number)))
        results.write_csv()
    return results

"""Writes report.html: one file, which needs no network."""

from collections.abc import Sequence
from typing import Any

from bufferlab.base.files import write_atomically
from bufferlab.engines.registry import engine_of
from bufferlab.model.experiment import Experiment
from bufferlab.model.metrics import METRICS
from bufferlab.model.settings import show_value
from bufferlab.model.waits import WAITS, column_of
from bufferlab.report import groups as g
from bufferlab.report import hotspots, plots, statements, waits, windows
from bufferlab.report.cache_choice import LATENCY_MARGIN
from bufferlab.report.claims import verdicts
from bufferlab.report.failures import comparable
from bufferlab.report.flames import flame_graph
from bufferlab.report.groups import Group, Measure
from bufferlab.report.page import findings, objects
from bufferlab.report.page.caveats import caveats, untested_notes
from bufferlab.report.page.headline import TIME_SPENT, answer
from bufferlab.report.page.opening import Opening
from bufferlab.report.page.timeline_plot import timeline_plot
from bufferlab.report.templates import page
from bufferlab.report.versions import about_versions
from bufferlab.results.images import profile_of
from bufferlab.results.method import in_words
from bufferlab.results.store import Results

# More cannot be read in one figure. The tables hold every cell.
PLOTTED_AT_MOST = 40
_FLAMES_AT_MOST = 6

_RUN_TIME = Measure(
    "Run time of 100 transactions (s)", g.exact_measure("seconds/transactions", 100).of, 2
)
_MISS_BALANCE = Measure(
    "Database misses for each getblk miss", g.exact_measure("db_physical_reads/getblk_misses").of
)
_STUDY_FIGURES = (
    ("4.4", g.DB_HITS),
    ("4.5", g.readable_measure("db_physical_reads/queries")),
    ("4.6", g.readable_measure("getblk_hit_ratio")),
    ("4.7", g.readable_measure("getblk_misses/queries")),
    ("4.8", _MISS_BALANCE),
    ("4.9", _RUN_TIME),
)
_SIZE_FIGURES = {"4.1": "small", "4.2": "medium", "4.3": "large"}
_TABLES = {
    "Speed and hit ratios": "tps sustained_tps capacity_tps latency_p95_ms latency_p99_ms "
    "db_hit_ratio page_hit_ratio getblk_hit_ratio",
    "What a transaction's time went to": " ".join(f"{column_of(x)}/transactions" for x in WAITS),
    "What went wrong": "failed_transactions retries deadlocks",
    "Who served the reads": "share_database share_page_cache share_swap share_zswap share_disk",
    "Memory under pressure": "refaults scanned_pages reclaimed_pages major_faults zswap_loads "
    "zswap_stores memory_stall_us/transactions io_stall_us/transactions",
    "Disk work": "data_reads/transactions data_writes/transactions swap_reads/transactions "
    "swap_in_pages db_deferred_pages dirty_kb",
    "Writing, over whole cycles and put off": "seconds whole_cycles sustained_page_writes "
    "sustained_log_bytes flush_bytes flush_seconds",
    "Bytes and CPU": "data_read_bytes/transactions data_write_bytes/transactions "
    "log_writes/transactions cpu_busy_ratio context_switches/transactions load_seconds",
}


def write_report(results: Results, opening: Opening | None = None) -> None:
    groups = g.groups_of(results)
    if curves := plots.curves_of(groups):
        groups = [group for curve in curves[1].values() for group in curve]
    experiment = results.experiment
    hosts = {record["host"]["name"]: record["host"] for record in results.records.values()}
    datasets = {
        (settings.dump or settings.dataset, settings.engine): record["dataset"]
        for group in groups
        for settings in [group.cell.settings]
        for record in group.records
    }
    ran = [len(group.records) for group in groups] or [0]
    common = experiment.cells[0].settings.written()
    hidden = {*experiment.varied, "not_configured"}
    profiled = [group for group in groups if group.cell.settings.hotspots][:_FLAMES_AT_MOST]
    text = page(
        "page/report",
        results=results,
        experiment=experiment,
        missing=len(results.pending()),
        repetitions=" to ".join(map(str, sorted({min(ran), max(ran)}))),
        groups=groups,
        opening=opening,
        caveats=[x for x in caveats(groups) if not (opening and opening.says(x))],
        hotspots={group.name: hotspots.largest(results, group) for group in groups},
        flames=list(filter(None, (flame_graph(results, group) for group in profiled))),
        costliest={x.name: statements.costliest(results, x) for x in groups[:PLOTTED_AT_MOST]},
        has_waits=waits.has_waits(groups),
        methods=sorted({in_words(image["method"]) for image in results.images.values()}),
        answer=[] if opening else answer(groups),
        findings=findings.observations(groups),
        versions=[] if opening else list(about_versions(results)),
        untested=untested_notes(results),
        figures=_figures(comparable(groups)[:PLOTTED_AT_MOST], experiment) if groups else None,
        plotted_at_most=PLOTTED_AT_MOST,
        verdicts=verdicts(results),
        tables=_tables(groups),
        by_object=[_by_object(x, results) for x in groups if x.cell.settings.by_object],
        how_long="" if opening else windows.how_long(groups),
        timelines=list(filter(None, (_timeline(x, results) for x in groups[:PLOTTED_AT_MOST]))),
        hosts=hosts.values(),
        datasets=datasets,
        accelerators=sorted({cell.settings.accelerator for cell in experiment.cells}),
        settings={k: show_value(v) for k, v in common.items() if k not in hidden},
    )
    write_atomically(results.report_path, text)


def _timeline(group: Group, results: Results) -> dict[str, str] | None:
    """Draws a repetition that drifted, if one did, and otherwise the first."""
    record = max(group.records, key=lambda each: bool(each.get("drift")))
    if not (rows := results.timeline(record)):
        return None
    words = f"Steady: {group.steady}." if group.has_transactions else ""
    if drifts := record.get("drift"):
        words += f" This one went {windows.drift_in_words(drifts)}."
    if limit := windows.limit_in_words(group):
        words += f" The limit was {limit}."
    works = {kind: windows.name_of_work(group, kind) for kind in windows.HOUSEKEEPING}
    return {
        "title": f"{group.name}, repetition {int(record['key'][-3:])}",
        "finding": f"{words} {windows.housekeeping_in_words(group, LATENCY_MARGIN)}".strip(),
        "svg": timeline_plot(rows, group.name, works),
    }


def _by_object(group: Group, results: Results) -> dict[str, Any]:
    settings = group.cell.settings
    engine = engine_of(profile_of(results, settings), settings)
    found = objects.usages(group)
    advice = objects.advice(found, engine.page_size(settings))
    return {"name": group.name, "usages": found, "advice": advice}


def _tables(groups: Sequence[Group]) -> dict[str, list[Measure]]:
    tables = {}
    if any(not group.has_transactions for group in groups):
        reads = g.readable_measure("data_reads")
        tables["The commands"] = [g.SECONDS, *g.printed_measures(groups), reads]
    for caption, names in _TABLES.items():
        measures = (g.as_stored(g.readable_measure(name), groups) for name in names.split())
        tables[caption] = [m for m in measures if any(any(group.values(m)) for group in groups)]
    return {caption: measures for caption, measures in tables.items() if measures}


def _figures(groups: Sequence[Group], experiment: Experiment) -> dict[str, Any]:
    def intervals(measure: Measure, among: Sequence[Group] = groups) -> dict[str, str]:
        return {
            "finding": findings.trend(among, measure),
            "svg": plots.interval_plot(among, measure),
        }

    workloads = [group for group in groups if group.values(g.TPS)]
    shared = [group for group in groups if group.values(g.SHARES["database"])]
    study = {}
    is_the_studys = all(cell.settings.workload == "lab" for cell in experiment.cells)
    if is_the_studys and ("cache" in experiment.varied or len(experiment.cells) == 1):
        for number, dataset in _SIZE_FIGURES.items() if "dataset" in experiment.varied else ():
            if among := [x for x in workloads if x.cell.settings.dataset == dataset]:
                study[f"{number}, the {dataset} database"] = intervals(g.DB_HITS, among)
        study |= {n: intervals(measure, workloads) for n, measure in _STUDY_FIGURES if workloads}
    claimed = (bound.measure for claim in experiment.claims for bound in claim.test)
    speeds = (m.name for m in METRICS.values() if m.compared and m.unit not in ("count", "ratio"))
    wanted = [*map(g.readable_measure, speeds), *g.printed_measures(groups)]
    if any(not group.has_transactions for group in groups):
        wanted.append(g.SECONDS)
    if not is_the_studys:
        wanted.append(g.DB_HITS)
    wanted += map(g.readable_measure, claimed)
    shown = {measure.label for _, measure in _STUDY_FIGURES if study}
    shown.add(g.throughput(workloads).label)
    wanted = [g.as_stored(measure, groups) for measure in wanted]
    main = {m.label: m for m in wanted if m.label not in shown and any(x.values(m) for x in groups)}
    return {
        "opening": _opening(workloads) if workloads else [],
        "shares": shared and {"finding": findings.who_served(shared), "svg": _shares_plot(shared)},
        "main": [intervals(measure) for measure in main.values()],
        "study": study,
    }


def _opening(groups: Sequence[Group]) -> list[str]:
    """Gives throughput, beside where the time went or, with no drive model, the disks' requests."""
    parts, label = TIME_SPENT, "Busy time for each transaction (ms)"
    if not all(group.values(TIME_SPENT["Log"]) for group in groups):
        parts, label = {"Data disk": g.DATA_READS, "Swap": g.SWAP_READS}, "Disk reads a transaction"
    if has_waits := waits.has_waits(groups):
        parts, label = waits.parts_to_plot(groups), "What a transaction's time went to (ms)"
    time = plots.stacked_plot(groups, parts, label)
    if all(group.values(g.CAPACITY) for group in groups):
        paced = g.LATENCY_P99, g.as_stored(g.CAPACITY, groups)
        return [*(plots.interval_plot(groups, x) for x in paced), *([time] if has_waits else [])]
    return [plots.throughput_plot(groups), time]


def _shares_plot(groups: Sequence[Group]) -> str:
    layers = {"Page cache": "page_cache", "Swap": "swap", "Data disk": "disk"}
    if any(group.mean(g.SHARES["zswap"]) for group in groups):
        layers["zswap"] = "zswap"
    parts = {name: g.SHARES[layer] for name, layer in layers.items()}
    return plots.stacked_plot(
        groups, parts, "Reads that the database's own memory did not serve (%)"
    )

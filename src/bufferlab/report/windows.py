"""What the windows held: how long they were, what they put off, and whether they drifted."""

from collections.abc import Sequence

from bufferlab.base.rates import format_ms, format_rate, format_seconds
from bufferlab.model.record import Drift
from bufferlab.report import groups as g
from bufferlab.report.groups import Group, names_of
from bufferlab.report.waits import longest_wait

_CELLS_NAMED = 3
_WHOLE_CYCLES, _PUT_OFF = g.exact_measure("whole_cycles"), g.exact_measure("flush_bytes", 1e-6)
_FIGURES = {
    "tps": "{} to {} transactions a second",
    "latency_mean_ms": "a mean latency of {} ms to {} ms",
    "disk_reads": "{} to {} disk reads a transaction",
}
_LIMITS = {
    "order": "the log's own order, since each transaction waits for those that had committed first",
    "cpus": "the CPUs",
    "data": "the data disk",
    "log": "the log's disk",
    "swap": "swap",
    "clients": "the number of clients, since no disk was fully used, nor all of the CPUs",
    "lock": "the clients' waits for each other's locks",
}
HOUSEKEEPING = {"checkpoint": "Checkpoints", "vacuum": "Vacuum"}
_INNODBS = {"checkpoint": "Flushing", "vacuum": "Purge"}


def length_of(groups: Sequence[Group]) -> str:
    seconds = [value for group in groups for value in group.values(g.SECONDS)]
    return " to ".join(dict.fromkeys(format_seconds(end(seconds)) for end in (min, max)))


def how_long(groups: Sequence[Group]) -> str:
    """Says how much of a long run the figures stand for."""
    if not (timed := [group for group in groups if group.values(g.TPS)]):
        return ""
    words = f"Each window was {length_of(timed)} of the server's time. {what_was_put_off(timed)}"
    is_short = g.throughput(timed) is g.TPS and not timed[0].estimates
    return f"{words} The setting checkpoint_cycles measures whole cycles." if is_short else words


def what_was_put_off(timed: Sequence[Group]) -> str:
    if timed[0].estimates:
        return timed[0].estimates
    if not (short := [group for group in timed if g.throughput([group]) is g.TPS]):
        if not (cycles := [n for x in timed for n in x.values(_WHOLE_CYCLES) if n]):
            return "The workload changed no row, so it put off no writing."
        counts = " to ".join(dict.fromkeys(f"{end(cycles):.0f}" for end in (min, max)))
        return f"The sustained figures are over its whole checkpoint cycles: {counts}."
    most = max(short, key=lambda group: group.mean(_PUT_OFF))
    which = f" with {names_of(short)}" if len(short) < len(timed) else ""
    who = f"{most.name} put off the most writing:" if short[1:] else "It put off writing"
    took = format_seconds(most.mean(g.exact_measure("flush_seconds")))
    return (
        f"The window held no whole checkpoint cycle{which}, so a long run may be slower. "
        f"{who} {most.mean(_PUT_OFF):,.1f} MB, which took {took} afterwards."
    )


def drift_in_words(drifts: Sequence[Drift]) -> str:
    clauses = (
        _FIGURES[x["figure"]].format(format_rate(x["first"]), format_rate(x["last"]))
        for x in drifts
    )
    return f"from {', and from '.join(clauses)}"


def drifting(groups: Sequence[Group]) -> list[str]:
    """Gives a caveat for each cell that was not steady, the worsening ones first."""
    found = sorted((x for x in groups if x.drifts), key=lambda group: not group.is_worsening)
    notes = [
        f"{x.name} was still getting {'worse' if x.is_worsening else 'better'}: between the "
        f"halves of its window, it went {drift_in_words(x.drifts)}."
        for x in found[:_CELLS_NAMED]
    ]
    if others := found[_CELLS_NAMED:]:
        notes.append(f"{names_of(others)} drifted too.")
    cold = [x for x in groups if 2 * _unfinished_warm_ups(x) > len(x.records)]
    if cold:
        notes.append(
            f"The figures were still moving when the warm-up ended, with {names_of(cold)}. "
            "The setting warmup_seconds makes it longer."
        )
    return notes


def _unfinished_warm_ups(group: Group) -> int:
    return sum(bool(x.get("probes")) and x.get("is_warm") is False for x in group.records)


def limit_in_words(group: Group) -> str:
    """Names what kept it from going faster, if its repetitions agree on that."""
    limits = {row.get("limited_by") for row in group.rows}
    if limits == {"clients"} and longest_wait(group) == "lock":
        limits = {"lock"}
    return _LIMITS.get(str(limits.pop()), "") if len(limits) == 1 else ""


def name_of_work(group: Group, kind: str) -> str:
    return (HOUSEKEEPING if group.cell.settings.engine == "postgres" else _INNODBS)[kind]


def housekeeping_in_words(group: Group, margin: float) -> str:
    """Says whether the slowest transactions were slower in the seconds that had such work."""
    sentences, seconds = [], format_seconds(group.mean(g.SECONDS))
    for kind in HOUSEKEEPING if "checkpoint_seconds" in group.rows[0] else ():
        name = name_of_work(group, kind)
        during, otherwise = (group.mean(g.exact_measure(f"{x}{kind}_p99_ms")) for x in ("", "no_"))
        if not during:
            sentences.append(f"{name} did not run in those {seconds}.")
        elif not otherwise:
            sentences.append(f"{name} ran throughout, so what that costs cannot be told apart.")
        elif group.falls_behind:
            # The later a second is, the longer the queue, whatever else ran in it.
            sentences.append(f"{name} ran, but the growing queue hides what that costs.")
        else:
            verb = "hurt" if during > otherwise * (1 + margin) else "did not hurt"
            figures = f"{format_ms(during)} in such seconds, and {format_ms(otherwise)} in others"
            sentences.append(f"{name} {verb} the 99th percentile: it averaged {figures}.")
    return " ".join(sentences)

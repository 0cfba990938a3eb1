"""Which counters tell two cells apart: where to look for the cause of a contradiction."""

from bufferlab.report import groups as g
from bufferlab.report.groups import Group
from bufferlab.stats.comparisons import significant

_COUNTED = """
db_physical_reads/queries page_hit_ratio getblk_misses/queries data_reads/transactions
data_writes/transactions log_writes/transactions data_read_bytes/transactions
data_write_bytes/transactions swap_reads/transactions context_switches/transactions
cpu_busy_ratio dirty_kb load_data_write_bytes zswap_loads
"""


def what_differs(group: Group, baseline: Group) -> str:
    p_values = {
        measure: test.p_value
        for measure in map(g.readable_measure, _COUNTED.split())
        if (test := group.against(baseline, measure).difference())
    }
    changes = [
        f"{measure.label}: {measure.show(baseline.estimate(measure), interval=False)} to "
        f"{measure.show(group.estimate(measure), interval=False)}"
        for measure in significant(p_values)
    ]
    found = "; ".join(changes) or "no counter changed by more than the noise"
    return f"From {baseline.name} to {group.name}: {found}."

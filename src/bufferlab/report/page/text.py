"""The table that a run ends with."""

import textwrap
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bufferlab.report import groups as g
from bufferlab.report import statements
from bufferlab.report.claims import verdicts
from bufferlab.report.page.headline import answer
from bufferlab.report.page.opening import Opening
from bufferlab.report.proof import HEADINGS
from bufferlab.report.versions import about_versions
from bufferlab.report.windows import how_long
from bufferlab.results.store import Results

_COLUMNS = {
    "tps": g.TPS,
    "p95 ms": g.LATENCY_P95,
    "db hit %": g.DB_HITS,
    "page hit %": g.PAGE_HITS,
    "getblk hit %": g.readable_measure("getblk_hit_ratio"),
    "swapped in": g.readable_measure("swap_in_pages"),
}
_WITH_INTERVALS = (g.TPS, g.SUSTAINED_TPS, g.CAPACITY, g.LATENCY_P99)


def summary_table(results: Results, with_answer: bool = True) -> str:
    groups = g.groups_of(results)
    columns = _COLUMNS
    if any(not group.has_transactions for group in groups):
        own = {"seconds": g.SECONDS} | {m.label: m for m in g.printed_measures(groups)}
        columns = {k: m for k, m in (own | columns).items() if any(x.values(m) for x in groups)}
    if any(group.values(g.SUSTAINED_TPS) for group in groups):
        kind = "estimated" if results.estimates else "sustained"
        columns = {f"{kind} tps": g.SUSTAINED_TPS} | columns
    if any(group.cell.settings.rate for group in groups):
        most = "estimated capacity" if results.estimates else "capacity"
        columns = {most: g.CAPACITY, "p99 ms": g.LATENCY_P99} | columns
    rows = [
        [
            group.name,
            *(m.show(group.estimate(m), interval=m in _WITH_INTERVALS) for m in columns.values()),
            group.steady,
        ]
        for group in groups
    ]
    claims = [
        f"{each.claim.id} {each.wording}: {each.claim.says}"
        + (" (it rests on unsteady or late repetitions)" if each.is_shaky else "")
        for each in verdicts(results)
    ]
    table = plain_table(["cell", *columns, "steady"], rows)
    words = [*about_versions(results), how_long(groups), *answer(groups)[:1]] if with_answer else []
    return "\n".join([*claims, table if groups else "No cell has a result.", *filter(None, words)])


def opening_as_text(page: Opening) -> str:
    """Ends with the answer, which is then what a terminal shows."""
    paragraphs = [
        *page.reasons,
        page.carries_over and f"Speeds do not carry over. {page.carries_over}",
    ]
    if page.not_copied:
        paragraphs.append("What the lab could not copy of your server:")
        paragraphs += [f"- {note}" for note in page.not_copied]
    if page.harmless:
        paragraphs.append("The report lists what else differed, which cannot change the answer.")
    for heading, lines in page.what_ifs.items():
        paragraphs += [f"{heading}:", *(f"- {question}: {outcome}" for question, outcome in lines)]
    paragraphs += [
        " ".join([page.headline, *page.paragraphs]),
        page.line and f"{page.place}: {page.line}",
    ]

    def filled(paragraph: str) -> str:
        indent = "  " if paragraph.startswith("- ") else ""
        text = textwrap.fill(paragraph, 100, subsequent_indent=indent, break_on_hyphens=False)
        return text if indent else f"\n{text}"

    table = ["", "The same transactions, with today's settings:", plain_table(HEADINGS, page.proof)]
    tables = table if page.proof else []
    if page.costliest:
        tables += [
            "",
            "The costliest statements:",
            plain_table(statements.HEADINGS, [x[:-1] for x in page.costliest]),
        ]
    return "\n".join([*tables, *map(filled, filter(None, paragraphs))])


def plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="right" if position else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(width=250, color_system=None)
    with console.capture() as captured:
        console.print(table)
    return captured.get().rstrip()

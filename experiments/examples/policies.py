"""Sets Linux's page cache against LRU and the optimum, on a run's trace. See docs/traces.md."""

import csv
import gzip
import sys
from pathlib import Path

import libcachesim as lcs

run = sys.argv[1]
with gzip.open(f"{run}/repetitions/cell0001-rep001.pages.csv.gz", "rt") as file:
    rows = list(csv.DictReader(file))
with Path(run, "cells.csv").open() as file:
    memory = next(csv.DictReader(file))
room = (int(memory["cached_kb"]) - int(memory["mapped_kb"])) // 4

ids, next_use, requests = {}, {}, []
for now, row in reversed(list(enumerate(rows))):
    page = ids.setdefault((row["device"], row["inode"], row["page"]), len(ids))
    later = next_use.get(page, 2**63 - 1)
    requests.append(lcs.Request(obj_id=page, obj_size=1, next_access_vtime=later))
    next_use[page] = now
requests.reverse()

hits = {"Linux": [row["hit"] == "1" for row in rows]}
for name, cache in (("LRU", lcs.LRU(room)), ("optimum", lcs.Belady(room))):
    hits[name] = [cache.get(request) for request in requests]

print(f"{len(rows)} reads of {len(ids)} pages, with room for {room}")
for name, each in hits.items():
    warm = each[len(each) // 2 :]  # The simulators start empty.
    print(f"{name:8}{sum(warm) / len(warm):.1%}")

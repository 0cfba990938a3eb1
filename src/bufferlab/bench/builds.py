"""The cost of building images and datasets, in caches of their own."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bufferlab.base import paths, tools
from bufferlab.base.files import scratch_folder
from bufferlab.base.sizes import MIB
from bufferlab.bench.processes import Cost, cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session, own_cache
from bufferlab.image.system import OVERLAY
from bufferlab.lab.reproducible import copy_of_the_lab

_ONE_LINE_PATCH = """--- a/mm/readahead.c
+++ b/mm/readahead.c
@@ -141,3 +141,3 @@
 {
-\tra->ra_pages = inode_to_bdi(mapping->host)->ra_pages;
+\tra->ra_pages = inode_to_bdi(mapping->host)->ra_pages * 2;
 \tra->prev_pos = -1;
"""


def linked_cache(scratch: Path, *left_out: str) -> Path:
    """Gives a cache that has this one's stages, but for those whose names begin so."""
    home = scratch / "home"  # Not the scratch folder itself: a build would wait for its lock.
    (home / "stages").mkdir(parents=True)
    stages = (paths.home() / "stages").iterdir()
    others = [stage for stage in stages if not stage.name.startswith(left_out)]
    tools.run(["cp", "-al", *others, home / "stages"], what="linking the image's stages")
    return home


def image_builds(_session: Session) -> Iterator[Ratio]:
    with scratch_folder("bench") as scratch:
        variables = copy_of_the_lab(scratch / "source") | own_cache(scratch / "home")
        files = scratch / "source" / "bufferlab" / "data"

        def make_image() -> list[float]:
            commands = (["doctor", "--install"], ["build"])
            return [sum(cost_of(*each, variables=variables).seconds for each in commands)]

        cold = make_image()
        yield Ratio("unchanged build / cold build", make_image(), cold, "s", at_most=0.005)
        with (files / OVERLAY / "etc" / "profile").open("a") as profile:
            profile.write("# An edit.\n")
        yield Ratio("overlay edit / cold build", make_image(), cold, "s", at_most=0.1)
        (files / "kernel" / "one-line.patch").write_text(_ONE_LINE_PATCH)
        yield Ratio("one-line patch / cold build", make_image(), cold, "s", at_most=0.2)


def dataset_builds(session: Session) -> Iterator[Ratio]:
    session.lab.image()
    with scratch_folder("bench") as scratch:
        home = linked_cache(scratch, "dataset-")
        cost_of("build", variables=own_cache(home))

        def build(dataset: str, **variables: str) -> Cost:
            cost = cost_of("build", "--dataset", dataset, variables=own_cache(home) | variables)
            shutil.rmtree(home / "stages" / f"dataset-{dataset}-mariadb")
            return cost

        small, large = build("small"), build("large")
        yield Ratio("large dataset / small", [large.seconds], [small.seconds], "s", at_most=4.5)
        yield Ratio("its memory / 2 GB", [large.peak_bytes / MIB], [2048], "MB", at_most=1)
        inside = build("small", BUFFERLAB_LOAD="guest")
        yield Ratio("load in the guest / on the host", [inside.seconds], [small.seconds], "s", 8)

"""The benchmarks by name. Each ratio's two sides come from the same run, on the same host."""

from bufferlab.bench import (
    advice,
    builds,
    changes,
    cpus,
    cycles,
    dumps,
    guests,
    hosts,
    release,
    traces,
    windows,
)

BENCHMARKS = {
    "first-image": release.first_image,
    "drives": traces.demerits,
    "hosts": hosts.same_on_any_host,
    "cpus": cpus.scaling,
    "windows": windows.time_in_windows,
    "deviation": windows.deviation,
    "fills": windows.fills,
    "busy": release.busy_window,
    "release": release.wall_time,
    "long": windows.against_long_windows,
    "cycles": cycles.short_cycles,
    "default-cycles": cycles.default_cycles,
    "advise": advice.time_of_the_shop,
    "full-size": advice.sample_against_whole,
    "busy-loop": changes.busy_loop,
    "false-failures": changes.false_failures,
    "edit": changes.edit_to_verdict,
    "exec": guests.exec_overhead,
    "counters": guests.counter_cost,
    "trace": guests.trace_cost,
    "replayer": guests.replayer_speed,
    "datasets": builds.dataset_builds,
    "dumps": dumps.load_time,
    "builds": builds.image_builds,
}
ON_ANY_PROFILE = ["hosts", "cpus", "busy", "trace"]

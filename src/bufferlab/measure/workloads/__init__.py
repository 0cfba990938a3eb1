"""Finds the workload that settings name. They register in model/workloads.toml."""

import pkgutil

from bufferlab.measure.workloads.base import Workload
from bufferlab.model.parts import WORKLOADS
from bufferlab.model.settings import Settings


def workload_of(settings: Settings) -> Workload:
    code = "command:Command" if settings.command else WORKLOADS[settings.workload].code
    kind: type[Workload] = pkgutil.resolve_name(f"{__package__}.{code}")
    return kind(settings)

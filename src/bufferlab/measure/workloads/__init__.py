"""The workloads register here."""

from bufferlab.measure.workloads.base import Workload
from bufferlab.measure.workloads.command import Command
from bufferlab.measure.workloads.transactions import FiveTransactions
from bufferlab.model.settings import Settings


def workload_of(settings: Settings) -> Workload:
    return Command(settings) if settings.command else FiveTransactions(settings)

"""A drive, as a file like those of images/drives/ describes it."""

import tomllib
from functools import cache
from typing import Annotated, Self

from pydantic import Field, model_validator

from bufferlab.base.paths import RESOURCES
from bufferlab.model.figures import FileOfFigures

_FOLDER = RESOURCES / "images" / "drives"
SHIPPED_DRIVES = sorted(path.stem for path in _FOLDER.glob("*.toml"))
_PLATTER = (
    *("rpm", "sectors", "cylinders", "outer_track_sectors", "inner_track_sectors"),
    *("shortest_seek_ms", "mean_seek_ms", "longest_seek_ms", "cache_segments", "segment_sectors"),
)
# The limits keep the model's 64-bit arithmetic from overflowing.
_Time = Annotated[float, Field(ge=0.001, le=100)]


class Drive(FileOfFigures):
    """Its fields are a drive file's keys, which docs/drives.md explains."""

    read_overhead_ms: _Time
    write_overhead_ms: _Time
    bus_mb_a_second: Annotated[float, Field(ge=0.1, le=1e6)] | None = None
    most_iops: Annotated[int, Field(ge=10, le=10**8)] | None = None
    queue_depth: Annotated[int, Field(ge=1, le=128)] = 1
    spindles: Annotated[int, Field(ge=1, le=48)] = 1

    rpm: Annotated[int, Field(ge=1000, le=100_000)] = 0
    sectors: Annotated[int, Field(ge=10**5, le=10**11)] = 0
    cylinders: Annotated[int, Field(ge=16, le=10**7)] = 0
    outer_track_sectors: Annotated[int, Field(ge=8, le=10**5)] = 0
    inner_track_sectors: Annotated[int, Field(ge=8, le=10**5)] = 0
    shortest_seek_ms: _Time = 0
    mean_seek_ms: _Time = 0
    longest_seek_ms: _Time = 0
    cache_segments: Annotated[int, Field(ge=1, le=32)] = 0
    segment_sectors: Annotated[int, Field(ge=8, le=10**6)] = 0
    head_switch_ms: Annotated[float, Field(ge=0, le=100)] = 0
    read_behind_sectors: Annotated[int, Field(ge=0, le=10**5)] = 0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        missing = [name for name in _PLATTER if not getattr(self, name)]
        if 0 < len(missing) < len(_PLATTER):
            raise ValueError(f"a drive that rotates needs {', '.join(missing)} too")
        if (self.head_switch_ms or self.read_behind_sectors) and not self.rpm:
            raise ValueError("head_switch_ms and read_behind_sectors are for a drive that rotates")
        if self.inner_track_sectors > self.outer_track_sectors:
            raise ValueError("inner_track_sectors is more than outer_track_sectors")
        if self.rpm and self.queue_depth > 1 and self.spindles == 1:
            raise ValueError("one spindle takes one request at a time: no queue_depth")
        if min(self._seek_parts) < 0:
            raise ValueError("mean_seek_ms must be 34 to 53% of the way from shortest to longest")
        return self

    @property
    def _seek_parts(self) -> tuple[float, float]:
        """Past the shortest, a seek over a share x of the cylinders takes a·√x + b·x.

        Between random cylinders the mean of x is 1/3, and that of √x is 8/15.
        """
        span = self.longest_seek_ms - self.shortest_seek_ms
        root = 5 * (self.mean_seek_ms - self.shortest_seek_ms - span / 3)
        return root, span - root

    @property
    def for_emulator(self) -> str:
        """The fields of drive_kind, in images/emulator/drive_model.h."""
        fields = (
            self.read_overhead_ms * 1e6,
            self.write_overhead_ms * 1e6,
            512 * 1024 * 1e3 / self.bus_mb_a_second if self.bus_mb_a_second else 0,
            1e9 / self.most_iops if self.most_iops else 0,
            60e9 / self.rpm if self.rpm else 0,
            *(self.sectors, self.cylinders, self.outer_track_sectors, self.inner_track_sectors),
            *(part * 1e6 for part in (self.shortest_seek_ms, *self._seek_parts)),
            *(self.cache_segments, self.segment_sectors, self.spindles),
            *(self.head_switch_ms * 1e6, self.read_behind_sectors),
        )
        return ",".join(str(round(field)) for field in fields)


@cache
def shipped_drive(name: str) -> Drive:
    return Drive.read(tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8")))


def fixed_rate(iops: int) -> Drive:
    return Drive(read_overhead_ms=1000 / iops, write_overhead_ms=1000 / iops, most_iops=iops)

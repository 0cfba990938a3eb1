"""Two workloads whose first second says little about their first minutes."""

from pathlib import Path

_SIGHTINGS = """CREATE TABLE sightings (
    token BINARY(16) PRIMARY KEY, station INT, note VARCHAR(200), KEY (station)
);
INSERT INTO sightings
SELECT UNHEX(MD5(seq)), seq % 50000, RPAD(seq, 96, '.') FROM seq_1_to_150000;
"""
_SIGHT = """function thread_init() db = sysbench.sql.driver():connect() end
function event()
   local drawn = sysbench.rand.string("####################")
   db:query(("INSERT INTO sightings VALUES (UNHEX(MD5('%s')), %d, RPAD('', 96, '.'))"):format(
      drawn, sysbench.rand.uniform(0, 49999)))
end
"""
_METERS = """CREATE TABLE meters (
    meter INT PRIMARY KEY, ticks INT, read_at TIMESTAMPTZ, site CHAR(200)
);
INSERT INTO meters SELECT generate_series(1, 400000), 0, '2026-01-01', '';
CREATE INDEX ON meters (read_at);
"""
_READ = """\\set meter random(1, 400000)
UPDATE meters SET read_at = now(), ticks = ticks + 1 WHERE meter = :meter;
"""


def growing_index(folder: Path) -> dict[str, str]:
    """Inserts with random keys, into 43 MB on MariaDB."""
    return {"workload": "sysbench", **_written(folder, _SIGHTINGS, "sight.lua", _SIGHT)}


def indexed_updates(folder: Path) -> dict[str, str]:
    """Updates of an indexed column on PostgreSQL, which leave work for vacuum."""
    files = _written(folder, _METERS, "read.sql", _READ)
    return {"engine": "postgres", "workload": "pgbench", **files}


def _written(folder: Path, dump: str, name: str, script: str) -> dict[str, str]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dump.sql").write_text(dump)
    (folder / name).write_text(script)
    return {"dump": str(folder / "dump.sql"), "script": str(folder / name)}

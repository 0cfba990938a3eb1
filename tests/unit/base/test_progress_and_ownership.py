import os

from helpers import wait_for

from bufferlab.base import progress
from bufferlab.base.ownership import foreign_owner


def test_long_work_says_how_far_its_log_has_got(tmp_path, capsys):
    with progress.heartbeat("kernel", [tmp_path / "kernel.log"], every=0.01):
        (tmp_path / "theirs.log").touch()
        os.utime(tmp_path / "theirs.log", (2**33, 2**33))
        (tmp_path / "kernel.log").write_text("  CC  a.o\n  CC  b.o\n")
        os.utime(tmp_path / "kernel.log", (2**32, 2**32))
        assert wait_for(lambda: "2 lines of log, now 'CC b.o'" in capsys.readouterr().err, 60)


def test_another_users_lock_is_named_with_its_fix(tmp_path, monkeypatch):
    """With stand-ins for the user and their rights, since root may write anywhere."""
    lock = tmp_path / "stages/kernel/lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    assert foreign_owner(tmp_path) == ""
    monkeypatch.setattr(os, "geteuid", lambda: lock.stat().st_uid + 1)
    monkeypatch.setattr(os, "access", lambda path, _: path != lock)
    assert foreign_owner(tmp_path).startswith(f"{lock} belongs to ")
    assert "sudo chown -R" in foreign_owner(tmp_path)

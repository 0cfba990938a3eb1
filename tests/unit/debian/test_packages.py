"""Against stand-in archives on loopback: one laid out as bookworm's is, and one as sarge's."""

import gzip
import hashlib
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from bufferlab.base import paths
from bufferlab.base.errors import LabError
from bufferlab.debian import archive, downloads, packages, roots
from bufferlab.debian.locks import date_of_lock, read_lock

CONTROLS = {
    "tool": "Depends: libold | libnew, awk, unwanted (>= 1)\n",
    "libnew": "",
    "mawk": "Provides: awk\n",
    "unwanted": "",
}


@pytest.fixture(scope="module")
def gpg():
    with tempfile.TemporaryDirectory() as folder:  # Its agent's socket needs a short path.

        def gpg(*arguments):
            command = ["gpg", "--homedir", folder, "--batch", "--yes", *map(str, arguments)]
            return subprocess.run(command, check=True, capture_output=True).stdout

        gpg("--passphrase", "", "--quick-generate-key", "stand-in archive", "ed25519")
        yield gpg
        subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=True)


def build_deb(name, version, pool):
    tree = pool / name
    (tree / "DEBIAN").mkdir(parents=True)
    (tree / "DEBIAN").chmod(0o755)
    control = f"Package: {name}\nVersion: {version}\nArchitecture: i386\n{CONTROLS[name]}"
    (tree / "DEBIAN/control").write_text(f"{control}Maintainer: none\nDescription: stand-in\n")
    (tree / f"usr/share/doc/{name}").mkdir(parents=True)
    (tree / f"usr/share/doc/{name}/copyright").write_text(f"License: MIT\n {version}\n")
    deb = pool / f"{name}_{version}_i386.deb"
    subprocess.run(["dpkg-deb", "-Zgzip", "--build", tree, deb], check=True, capture_output=True)
    return control, deb


@pytest.fixture(params=["bookworm", "sarge"])
def publish(request, server, gpg, tmp_path, monkeypatch):
    release = request.param
    (tmp_path / "keyring.gpg").write_bytes(gpg("--export"))
    suite = replace(archive.SUITES[release], keyring=str(tmp_path / "keyring.gpg"))
    monkeypatch.setitem(archive.SUITES, release, suite)
    monkeypatch.setitem(archive.RELEASES, release, (release,))
    monkeypatch.setenv(suite.setting, server.url)
    monkeypatch.setattr(paths, "RESOURCES", tmp_path)
    recipe = packages.RootRecipe("test", release, ["tool"], skip=["unwanted"], links={"sh": "x"})
    monkeypatch.setattr(packages, "recipes", lambda: {"test": recipe})

    def publish(version):
        archive._index.cache_clear()
        shutil.rmtree(server.folder)
        field, algorithm = ("MD5sum", "md5") if release == "sarge" else ("SHA256", "sha256")
        listing = ""
        for name in CONTROLS:
            control, deb = build_deb(name, version, server.folder / "pool")
            digest = hashlib.new(algorithm, deb.read_bytes()).hexdigest()
            listing += f"{control}Filename: pool/{deb.name}\n{field}: {digest}\n\n"
        folder, name = server.folder / "dists" / release, "main/binary-i386/Packages.gz"
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(packed := gzip.compress(listing.encode()))
        field = "SHA1" if release == "sarge" else "SHA256"
        digest = hashlib.new(field.lower(), packed).hexdigest()
        (folder / "Release").write_text(f"Suite: x\n{field}:\n {digest} {len(packed)} {name}\n")
        signing = (
            ("Release.gpg", "--detach-sign") if release == "sarge" else ("InRelease", "--clearsign")
        )
        gpg("--output", folder / signing[0], signing[1], folder / "Release")
        return folder

    publish.release = release
    return publish


def versions(root):
    return {pin.name: pin.version for pin in root.pins}


def test_a_root_is_resolved_locked_and_unpacked(publish, tmp_path):
    publish("1")
    list(packages.refresh_locks({publish.release}))
    root = packages.obtain("test", strict=True)
    assert root.locked and versions(root) == {"tool": "1", "libnew": "1", "mawk": "1"}
    assert {pin.licence for pin in root.pins} == {"MIT"}
    roots.unpack(root, tmp_path / "tree")
    assert (tmp_path / "tree/usr/share/doc/mawk/copyright").exists()
    assert (tmp_path / "tree/sh").readlink() == Path("x")


def test_a_dropped_version_is_refused_when_strict_and_else_replaced(publish, server, capsys):
    publish("1")
    list(packages.refresh_locks({publish.release}))
    publish("2")
    shutil.rmtree(downloads.folder())
    with pytest.raises(LabError, match="cannot get the pinned packages"):
        packages.obtain("test", strict=True)
    root = packages.obtain("test")
    assert not root.locked and set(versions(root).values()) == {"2"}
    assert "warning: taking the mirror's current packages" in capsys.readouterr().err
    server.requests.clear()
    assert packages.obtain("test").inputs == root.inputs and not server.requests


@pytest.fixture
def one_is_dropped(publish, server, tmp_path):
    """The mirror has moved on, and keeps the old versions of all but libnew."""
    publish("1")
    list(packages.refresh_locks({publish.release}))
    old = shutil.move(downloads.folder(), tmp_path / "old")
    publish("2")
    for name in ("tool", "mawk"):
        shutil.copy(old / f"{name}_1_i386.deb", server.folder / "pool")
    return old / "libnew_1_i386.deb"


def test_only_a_dropped_package_is_replaced_and_a_supplied_one_wins(one_is_dropped, monkeypatch):
    assert versions(packages.obtain("test")) == {"tool": "1", "libnew": "2", "mawk": "1"}
    (supply := one_is_dropped.parent / "supply").mkdir()
    shutil.copy(one_is_dropped, supply)
    monkeypatch.setenv("BUFFERLAB_DOWNLOADS", str(supply))
    root = packages.obtain("test")
    assert root.locked and set(versions(root).values()) == {"1"}


def test_the_snapshot_archive_is_asked_at_the_locks_date(one_is_dropped, server, monkeypatch):
    place = f"/snapshots/debian/{date_of_lock(packages.recipes()['test'].lock_path)}/pool"
    (server.folder / place[1:]).mkdir(parents=True)
    shutil.copy(one_is_dropped, server.folder / place[1:])
    monkeypatch.setenv("BUFFERLAB_SNAPSHOT_MIRROR", f"{server.url}/snapshots/")
    assert packages.obtain("test", strict=True).locked
    asked = [path for path, _ in server.requests if path.startswith("/snapshots")]
    assert asked == [f"{place}/libnew_1_i386.deb"]


def test_an_altered_release_file_is_refused(publish):
    for path in publish("1").glob("*Release"):
        path.write_text(path.read_text().replace("Suite: x", "Suite: y"))
    with pytest.raises(LabError, match="no good signature"):
        packages.obtain("test")


def test_an_altered_package_list_is_refused(publish):
    (publish("1") / "main/binary-i386/Packages.gz").write_bytes(gzip.compress(b"Package: tool\n"))
    with pytest.raises(LabError, match="expected hash"):
        packages.obtain("test")


def test_every_current_root_is_pinned_by_sha256():
    for recipe in packages.recipes().values():
        if recipe.release != "sarge":
            recipe = replace(recipe, architecture=recipe.architecture.replace("host", "amd64"))
            pins = read_lock(recipe.lock_path, recipe.request)
            assert date_of_lock(recipe.lock_path)
            assert pins, f"{recipe.name} has changed; run `make lock`"
            assert all(pin.digest.startswith("sha256:") and pin.licence for pin in pins)

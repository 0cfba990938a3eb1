from bufferlab.base import paths
from bufferlab.image.ext2 import install_files
from bufferlab.stages.inputs import file_inputs


def test_links_and_run_bits_are_kept_and_are_part_of_the_key(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RESOURCES", tmp_path)
    overlay, tree = tmp_path / "overlay", tmp_path / "tree"
    overlay.mkdir()
    (overlay / "program").write_bytes(b"\x7fELF")
    links = {"release": "/etc/os-release", "dangling": "/data1/later", "folder": "/etc"}
    keys = [file_inputs("overlay")]
    (overlay / "program").chmod(0o700)
    keys.append(file_inputs("overlay"))
    for name, target in links.items():
        (overlay / name).symlink_to(target)
    keys.append(file_inputs("overlay"))
    install_files(overlay, tree)
    assert {name: str((tree / name).readlink()) for name in links} == links
    assert (tree / "program").stat().st_mode & 0o777 == 0o755
    assert keys[0] != keys[1] and len(keys[2]) == 4

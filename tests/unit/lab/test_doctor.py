"""On stand-ins for other hosts' files. None of those hosts has been tried."""

import pytest

from bufferlab.lab.doctor import namespace_advice


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "unprivileged_userns=0"),
        ("proc/sys/user/max_user_namespaces", "0", "user.max_user_namespaces=15000"),
        ("proc/sys/kernel/osrelease", "4.4.0-19041-Microsoft", "wsl --set-version"),
        (".dockerenv", "", "container"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "security policy"),
    ],
)
def test_the_advice_names_what_forbids_namespaces(tmp_path, file, content, words):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"{content}\n")
    assert words in namespace_advice(tmp_path)

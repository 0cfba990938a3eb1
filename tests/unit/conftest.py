import http.server
import threading

import pytest
from hypothesis import settings

from bufferlab.base import tools
from bufferlab.image import toolbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No unit test sees the real cache, or can reach a real mirror."""
    monkeypatch.setenv("BUFFERLAB_HOME", str(tmp_path / "home"))
    for suite in ("", "SECURITY_", "SARGE_", "BUILDROOT_", "SNAPSHOT_"):
        monkeypatch.setenv(f"BUFFERLAB_{suite}MIRROR", str(tmp_path / "no-mirror"))
    for name in ("BUFFERLAB_DOWNLOADS", "ORACLE_XE_INSTALLER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The host's own programs stand in for the pinned ones.
    monkeypatch.setattr(toolbox, "program", tools.find)
    monkeypatch.setattr(toolbox, "inputs", dict)
    return tmp_path / "home"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, wanted = self.server, self.headers["Range"]
        server.requests.append((self.path, wanted))
        path = server.folder / self.path.lstrip("/")
        if not path.is_file():
            return self.send_error(404)
        offset = int(wanted[6:-1]) if wanted and server.honours_ranges else 0
        content = path.read_bytes()[offset:]
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: server.cut_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    """Serves its `folder` on loopback."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.folder = tmp_path / "served"
        served.folder.mkdir()
        served.url = f"http://127.0.0.1:{served.server_port}"
        served.requests, served.cut_after, served.honours_ranges = [], None, True
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()

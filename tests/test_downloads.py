"""Survey files, fetched from a server on loopback."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cobaya.install import install

from kids_emu_likelihoods import KV450
from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.surveys.releases import Release

FILES = {"a/one.txt": b"1 2 3\n" * 50_000, "two.txt": b"4 5 6\n"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, fault = self.path.removeprefix("/toy/"), self.server.fault
        self.server.asked.append(name)
        body = FILES[name]
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"broken": body[:3], "corrupt": body[::-1]}.get(fault, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.fault, server.asked = None, []
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("KIDS_EMU_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("KIDS_EMU_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KIDS_EMU_DATA", raising=False)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def release(server):
    release = Release("toy", "unused")
    vars(release)["checksums"] = {n: hashlib.sha256(b).hexdigest() for n, b in FILES.items()}
    return release


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_only_what_is_needed_is_downloaded_and_only_once(release, server, tmp_path):
    for _ in range(2):
        assert release.files(["two.txt"]) == [tmp_path / "cache/toy/two.txt"]
    assert server.asked == ["two.txt"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("broken", "could not be downloaded"), ("absent", "404"), ("corrupt", "wrong checksum")],
)
def test_a_bad_download_leaves_nothing_and_can_be_repeated(
    release, server, tmp_path, fault, message
):
    server.fault = fault
    with pytest.raises(InputError, match=message):
        release.files(FILES)
    assert files_under(tmp_path) == []
    server.fault = None
    assert [file.read_bytes() for file in release.files(FILES)] == list(FILES.values())


def test_no_network(release, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"could not be downloaded.*`path`"):
        release.files(FILES)


def test_many_ranks_at_once(release, tmp_path):
    def read(_):
        return [file.read_bytes() for file in release.files(FILES)]

    with ThreadPoolExecutor(4) as ranks:
        assert list(ranks.map(read, range(4))) == [list(FILES.values())] * 4
    assert len(files_under(tmp_path)) == 2


def test_an_altered_file_is_refused_and_kept(release):
    (file,) = release.files(["two.txt"])
    file.write_text("4 5 7\n")
    with pytest.raises(InputError, match=r"two\.txt is altered"):
        release.files(["two.txt"])
    assert file.read_text() == "4 5 7\n"


def test_the_order_of_places(release, monkeypatch, tmp_path):
    for folder in ("mirror/toy", "packages/data/toy", "mine"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "two.txt").write_bytes(FILES["two.txt"])

    def found(path=None):
        return release.files(["two.txt"], path, str(tmp_path / "packages"))[0].parent

    assert found() == tmp_path / "packages/data/toy"
    monkeypatch.setenv("KIDS_EMU_DATA", str(tmp_path / "mirror"))
    assert found() == tmp_path / "mirror/toy"
    assert found(tmp_path / "mine") == tmp_path / "mine"


def test_cobaya_install(release, monkeypatch, tmp_path):
    monkeypatch.setattr(KV450, "_release", release)
    info = {"likelihood": {"kids_emu_likelihoods.KV450": None}}
    install(info, path=str(tmp_path / "packages"), no_set_global=True)
    assert len(files_under(tmp_path / "packages/data/toy")) == 2

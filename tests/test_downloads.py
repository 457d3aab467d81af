"""Survey files, fetched from a server on loopback."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cobaya.install import install
from cobaya.log import LoggedError
from helpers import PLANCK, block, model

from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.surveys.releases import Release

FILES = {"a/one.txt": b"1 2 3\n" * 50_000, "two.txt": b"4 5 6\n"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/toy/")
        fault = self.server.faults.pop(0) if self.server.faults else self.server.fault
        self.server.asked.append(name)
        if fault == "hang up":
            return
        body = FILES.get(name) or (self.server.surveys / name.lstrip("/")).read_bytes()
        status, *wait = fault if isinstance(fault, tuple) else [404 if fault == "absent" else 200]
        self.send_response(status)
        if wait:
            self.send_header("Retry-After", *wait)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"broken": body[:3], "corrupt": body[::-1]}.get(fault, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.fault, server.faults, server.asked, server.waits = None, [], [], []
    monkeypatch.setattr(time, "sleep", server.waits.append)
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


def test_it_waits_as_long_as_the_host_asks(release, server):
    server.faults = [(429, "17"), None, (503, "40")]
    assert [file.read_bytes() for file in release.files(FILES)] == list(FILES.values())
    assert server.waits == [17, 40]


@pytest.mark.parametrize("fault", [(429,), (500,), (502,), (504,), "broken", "hang up"])
def test_a_passing_fault_is_tried_again(release, server, fault):
    server.faults = [fault, fault]
    assert release.files(["two.txt"])[0].read_bytes() == FILES["two.txt"]


@pytest.mark.parametrize("fault", [(429,), (429, "86400")])
def test_a_lasting_limit_is_named_and_finished_files_are_kept(release, server, fault):
    server.faults, server.fault = [None], fault
    with pytest.raises(InputError, match=r"limits requests \(HTTP 429.*later"):
        release.files(FILES)
    assert sum(server.waits) < 100
    server.fault, server.asked = None, []
    release.files(FILES)
    assert server.asked == ["two.txt"]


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


@pytest.fixture
def packages(kv450_data, kids450_data, kids1000_data, server, tmp_path, monkeypatch):
    server.surveys = kv450_data.parent
    monkeypatch.setenv("COBAYA_PACKAGES_PATH", str(tmp_path / "elsewhere"))
    return str(tmp_path / "packages")


def cobaya_install(likelihood, packages, **flags):
    return install({"likelihood": block(likelihood)}, path=packages, no_set_global=True, **flags)


@pytest.mark.slow
@pytest.mark.parametrize(
    "likelihood",
    [
        {"KiDS450": None},
        {"KiDS450": {"z_bins": 2, "resetting_bias": False, "nz_average": 3}},
        {"KiDS450": {"nz_realisation": 7}},
        {"KV450": {"nz": "CCfit"}},
        {"KiDS1000BandPowers": None},
        {"KiDS1000Xi": None},
    ],
    ids=str,
)
def test_cobaya_install_fetches_just_what_the_run_reads(server, packages, likelihood):
    assert cobaya_install(likelihood, packages)
    installed, server.asked = server.asked, []
    model({"Emulator": {"physics": "halofit"}}, likelihood, PLANCK, packages_path=packages)
    assert server.asked == []
    model({"Emulator": {"physics": "halofit"}}, likelihood, PLANCK)  # now with none of the files
    assert sorted(installed) == sorted(server.asked)


def test_force_replaces_a_corrupt_file_and_no_other(server, packages, tmp_path):
    cobaya_install({"KiDS1000COSEBIs": None}, packages)
    file = files_under(tmp_path)[0]
    whole, server.asked = file.read_bytes(), []
    file.write_bytes(whole[:100])
    with pytest.raises(LoggedError):
        cobaya_install({"KiDS1000COSEBIs": None}, packages)
    assert cobaya_install({"KiDS1000COSEBIs": None}, packages, force=True)
    assert (file.read_bytes(), len(server.asked)) == (whole, 1)


def test_cobaya_install_fetches_nothing_for_a_run_with_its_own_copy(server, packages, kv450_data):
    assert cobaya_install({"KV450": {"path": str(kv450_data)}}, packages)
    assert server.asked == []

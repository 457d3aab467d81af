import importlib.util
import os
import shutil
import socket
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

from kids_emu_likelihoods.compiled.functions import uncompiled

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    """Keep the tests off the network, and out of the user's cache and Cobaya packages."""
    connect = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return connect(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", loopback_only)
        # The workers of one run share a cache, as several runs of a user would.
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("KIDS_EMU_CACHE", str(shared / "cache"))
        patch.setenv("COBAYA_PACKAGES_PATH", str(tmp_path_factory.mktemp("packages")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        if mirror := os.environ.get("KIDS_EMU_DATA"):
            patch.setenv("KIDS_EMU_DATA", str(Path(mirror).resolve()))
        yield


@pytest.fixture(autouse=True)
def on_numpy(request):
    """Compiling takes a second, so a test of a few points runs on NumPy unless it is marked."""
    marked = any(map(request.node.get_closest_marker, ("compiled", "slow")))
    with nullcontext() if marked else uncompiled():
        yield


def survey_folder(name):
    folder = Path(os.environ.get("KIDS_EMU_DATA", "unset"), name)
    if not folder.is_dir():
        stop = (
            pytest.fail if os.environ.get("CI") and "KIDS_EMU_DATA" in os.environ else pytest.skip
        )
        stop(f"needs survey data: set KIDS_EMU_DATA to a folder that holds {name}/")
    return folder


@pytest.fixture(scope="session")
def kv450_data(isolated):
    return survey_folder("kv450")


@pytest.fixture(scope="session")
def kids450_data(isolated):
    return survey_folder("kids450")


@pytest.fixture(scope="session")
def kids1000_data(isolated):
    return survey_folder("kids1000")


@pytest.fixture(scope="session")
def kids1000_reference(kids1000_data):
    """The official pipeline's outputs, which are kept beside the data."""
    return survey_folder("../reference/kids1000")


@pytest.fixture(scope="session")
def cfhtlens(isolated):
    return survey_folder("other_surveys") / "cfhtlens_heymans13.fits"


@pytest.fixture(scope="session")
def cobaya_packages(isolated):
    return str(survey_folder("cobaya_packages"))


@pytest.fixture(scope="session")
def jla_partial(isolated):
    return survey_folder("jla_partial")


@pytest.fixture(scope="session")
def classy():
    return pytest.importorskip("classy", reason="needs classy")


@pytest.fixture(scope="session")
def mpiexec():
    """Runs a command on two MPI ranks."""
    if not (importlib.util.find_spec("mpi4py") and shutil.which("mpiexec")):
        pytest.skip("needs mpi4py and mpiexec")

    def run(*command):
        # Without this, the ranks would inherit the MPI state of the process that tests.
        own = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMIX_", "ORTE_"))}
        if os.geteuid() == 0:
            own |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        own |= {"OMPI_MCA_rmaps_base_oversubscribe": "1"}
        subprocess.run(["mpiexec", "-n", "2", *command], check=True, timeout=600, env=own)

    return run

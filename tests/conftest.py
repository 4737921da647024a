import os
import shutil
from functools import partial
from pathlib import Path

import killing
import pytest
from distributed import Client, LocalCluster
from support import save_plants

import phenoscale

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_addoption(parser):
    parser.addoption(
        "--strict-needs",
        action="store_true",
        help="Fail, rather than skip, a test whose real data or server program is missing.",
    )


def _missing(config, why):
    (pytest.fail if config.getoption("--strict-needs") else pytest.skip)(why)


@pytest.fixture(scope="session")
def data(pytestconfig):
    folder = Path(os.environ.get("PHENOSCALE_DATA", pytestconfig.rootpath / "../shared/data"))
    if not folder.is_dir():
        _missing(pytestconfig, "the real data is absent: set PHENOSCALE_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def program(pytestconfig):
    def find(name):
        return shutil.which(name) or _missing(pytestconfig, f"{name} is not on the PATH")

    return find


@pytest.fixture(scope="session")
def client():
    """One real worker process, which keeps the model loaded from test to test."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """A folder with a small archive, and the contents of its store after an undisturbed run."""
    root = tmp_path_factory.mktemp("night")
    return root, killing.prepare(root)


@pytest.fixture
def run(client, tmp_path):
    """`phenoscale.run` for rosettes, by default into the folder `out`."""
    return partial(phenoscale.run, "rosette", out=tmp_path / "out", client=client)


@pytest.fixture
def images(tmp_path):
    """Four simulated plants in the folder `images`, with their classes in `masks`."""
    return save_plants(tmp_path, 4)

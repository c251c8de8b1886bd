import os
from pathlib import Path

import pytest
import torch

from tests.binding.library import Device


def pytest_addoption(parser):
    parser.addoption("--prefix", type=Path, default=Path("build"), help="the folder that holds lib64/libopapi.so")
    parser.addoption("--seed", type=int, default=0, help="varies shapes, layouts and values")


def pytest_configure(config):
    os.environ.setdefault("ASCEND_GLOBAL_LOG_LEVEL", "4")  # Thousands of calls fail on purpose.
    torch.set_num_threads(1)
    config.addinivalue_line("filterwarnings", "ignore:ComplexHalf support is experimental")


@pytest.fixture(scope="session")
def open_devices():
    devices = []
    yield devices
    for device in devices:
        device.close()


@pytest.fixture
def device(request, chip, open_devices):
    """Stays open for the following tests of the same chip."""
    if open_devices and open_devices[0].chip != chip:
        open_devices.pop().close()
    if not open_devices:
        open_devices.append(Device(request.config.getoption("prefix"), chip))
    return open_devices[0]


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")

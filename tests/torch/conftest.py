"""These tests drive opapi through the unchanged torch_npu, and compare with PyTorch on the CPU.

`./build.sh torch` runs them under `opapi run --devices 2`, once for each chip.
"""

import pytest
import torch

CHIP = "950" if "950" in torch.npu.get_device_name() else "910b"


@pytest.fixture(scope="session")
def chip():
    return CHIP


@pytest.fixture(autouse=True)
def seeded_and_synchronised():
    torch.manual_seed(0)
    yield
    torch.npu.synchronize()  # A fault belongs to the test that caused it.


def pytest_configure(config):
    config.addinivalue_line("markers", "only(chip): torch_npu has this call on one chip")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if all(mark.args == (CHIP,) for mark in item.iter_markers("only"))]

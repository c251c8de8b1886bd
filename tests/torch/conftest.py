"""These tests drive opapi through the unchanged torch_npu, and compare with PyTorch on the CPU.

`./build.sh torch` runs them under `opapi run --devices 2`, once for each chip.
"""

import pytest
import torch


@pytest.fixture(scope="session")
def chip():
    """Either "910b" or "950"."""
    return "950" if "950" in torch.npu.get_device_name() else "910b"


@pytest.fixture(autouse=True)
def seeded_and_synchronised():
    torch.manual_seed(0)
    yield
    torch.npu.synchronize()  # A fault belongs to the test that caused it.

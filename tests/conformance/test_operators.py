import re
import subprocess

import pytest

from tests.binding.library import SOC_NAMES, library_path
from tests.conformance.refusals import run_refusals
from tests.conformance.runner import run_row
from tests.conformance.support_table import PAGE, dtypes_in, support_table
from tests.conformance.table import rows

PAIRS = [pytest.param(chip, row, id=f"{name}-{chip}") for chip in SOC_NAMES for name, row in rows().items()]


@pytest.mark.parametrize("chip, row", [pair for pair in PAIRS if pair.values[1].lead_dtypes(pair.values[0])])
def test_values(device, row, seed):
    run_row(device, row, seed)


@pytest.mark.parametrize("chip, row", PAIRS)
def test_refusals(device, row, seed):
    run_refusals(device, row, seed)


def test_the_support_table_is_current():
    written, current = PAGE.read_text(encoding="utf-8"), support_table(lambda *_: False)
    assert dtypes_in(written) == dtypes_in(current), "run ./build.sh table"


def test_every_export_has_a_row(request):
    command = ["nm", "--dynamic", "--defined-only", library_path(request.config.getoption("prefix"))]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r" acl(?:nn)?(\w+)GetWorkspaceSize\b", symbols)) == set(rows())

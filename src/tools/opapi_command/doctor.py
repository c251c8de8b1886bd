"""`opapi doctor`: what stands between this set-up and a program that runs."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from .toolkit import PREFIX

OK, NOTE, PROBLEM = "ok", "note", "problem"
Finding = tuple[str, str]

GET_CPU_BUILD = "Install a CPU build, from PyTorch's own CPU index or as conda-forge's pytorch-cpu."

# Importing PyTorch would load torch_npu, which may be what fails.
DESCRIBE_PACKAGES = """
import importlib.metadata, importlib.util, json, pathlib, runpy
found = {}
if spec := importlib.util.find_spec("torch"):
    build = runpy.run_path(str(pathlib.Path(spec.origin).with_name("version.py")))
    found = {"torch": build["__version__"], "CUDA": build.get("cuda"), "ROCm": build.get("hip")}
if importlib.util.find_spec("torch_npu"):
    found["torch_npu"] = importlib.metadata.version("torch_npu")
print(json.dumps(found))
"""

COMPUTE = "import torch, torch_npu; assert (torch.ones(2, 3).npu() @ torch.ones(3, 1).npu()).sum().item() == 6"


def attempt(variables: dict[str, str], *command: str) -> tuple[str, str | None]:
    """The command's output, and the line of it that best says why it failed, if it did."""
    done = subprocess.run(
        command, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode == 0:
        return done.stdout, None
    lines = done.stderr.strip().splitlines() or [f"it ended with status {done.returncode}"]
    return done.stdout, next((line for line in lines if line.partition(":")[0].endswith("Error")), lines[-1])


def complaint_about_settings(variables: dict[str, str]) -> str | None:
    """The library itself judges them."""
    return attempt(variables, str(PREFIX / "bin/npu-smi"), "info")[1]


def examine_pytorch(variables: dict[str, str]) -> Iterator[Finding]:
    python = shutil.which("python") or shutil.which("python3")
    if python is None:
        yield NOTE, "There is no python in PATH. Only PyTorch programs and opapi-cc need one."
        return
    description, failure = attempt(variables, python, "-c", DESCRIBE_PACKAGES)
    if failure:
        yield PROBLEM, f"{python} cannot describe its PyTorch: {failure}"
        return
    found = json.loads(description.splitlines()[-1])
    torch, npu = found.get("torch"), found.get("torch_npu")
    if not torch:
        yield PROBLEM if npu else NOTE, f"{python} has no PyTorch. Only PyTorch programs need it. {GET_CPU_BUILD}"
        return
    release = torch.partition("+")[0]
    problems = [
        f"PyTorch {torch} is a {kind} build, which torch_npu refuses. {GET_CPU_BUILD}"
        for kind in ("CUDA", "ROCm")
        if found[kind]
    ]
    if not npu:
        problems.append(f"{python} has no torch_npu. Run: pip install 'torch-npu=={release}.*'")
    elif re.findall(r"\d+", npu)[:3] != re.findall(r"\d+", release)[:3]:
        problems.append(f"torch_npu {npu} does not match PyTorch {torch}. Run: pip install 'torch-npu=={release}.*'")
    if not problems and (failure := attempt(variables, python, "-c", COMPUTE)[1]):
        problems.append(f"PyTorch {torch} with torch_npu {npu} cannot compute on the device: {failure}")
    yield from ((PROBLEM, problem) for problem in problems)
    if not problems:
        yield OK, f"PyTorch {torch} with torch_npu {npu} computes on the device."


def findings(variables: dict[str, str]) -> Iterator[Finding]:
    if complaint := complaint_about_settings(variables):
        yield PROBLEM, complaint
        return
    yield OK, f"The libraries in {PREFIX} load, and accept the settings."
    other = os.environ.get("ASCEND_HOME_PATH")
    if other and other != variables["ASCEND_HOME_PATH"]:
        yield NOTE, f"ASCEND_HOME_PATH names another toolkit, {other}. `opapi run` puts opapi before it."
    if shutil.which(compiler := os.environ.get("OPAPI_CXX") or "g++") is None:
        yield NOTE, f"There is no {compiler} in PATH. Only Ascend C kernels need a compiler."
    yield from examine_pytorch(variables)


def examine(_options: argparse.Namespace, variables: dict[str, str]) -> int:
    status = 0
    for kind, text in findings(variables):
        print(f"{kind + ':':9}{text}", flush=True)
        status |= kind == PROBLEM
    return status

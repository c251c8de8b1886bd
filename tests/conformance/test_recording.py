"""The trace as Python's JSON parser reads it, and the dump as NumPy does."""

import json
import subprocess
import sys

import numpy as np

# The settings are read by aclInit, so the program is a process of its own.
PROGRAM = """
import ctypes, sys
from ctypes import byref, c_float, c_int64, c_uint64, c_void_p
api = ctypes.CDLL(sys.argv[1])
api.aclCreateTensor.restype = c_void_p
assert api.aclInit(sys.argv[2].encode()) == 0 and api.aclrtSetDevice(0) == 0

def tensor(dtype, strides):
    memory, dims = c_void_p(), c_int64 * 2
    api.aclrtMalloc(byref(memory), c_uint64(24), 0)
    api.aclrtMemcpy(memory, c_uint64(24), (c_float * 6)(0, 1, 2, 3, 4, 5), c_uint64(24), 1)
    shape = dims(2, 3), c_uint64(2)
    return c_void_p(api.aclCreateTensor(*shape, dtype, dims(*strides), c_int64(0), 2, *shape, memory))

source, result, size, executor = tensor(0, (1, 2)), tensor(27, (3, 1)), c_uint64(), c_void_p()
assert api.aclnnCastGetWorkspaceSize(source, 27, result, byref(size), byref(executor)) == 0
assert api.aclnnCast(None, size, executor, None) == 0
assert api.aclnnExpGetWorkspaceSize(result, result, byref(size), byref(executor)) == 0
assert api.aclnnExp(None, size, executor, None) == 0
"""


def run_program(request, folder, config):
    (folder / "acl.json").write_text(json.dumps(config))
    library = request.config.getoption("prefix").resolve() / "lib64" / "libopapi.so"
    command = [sys.executable, "-c", PROGRAM, library, folder / "acl.json"]
    subprocess.run(command, check=True, env={"OPAPI_TRACE": str(folder / 'a "trace".json')})


def test_trace_is_whole_without_finalize(request, tmp_path):
    run_program(request, tmp_path, {})
    events = json.loads((tmp_path / 'a "trace".json').read_text())["traceEvents"]
    slices = {event["name"]: event for event in events if event["ph"] == "X"}
    operator, kernel = slices["aclnnCast"], slices["Copy"]
    assert operator["args"] == {"self": "DT_FLOAT [2, 3]", "out": "DT_BFLOAT16 [2, 3]"}
    assert kernel["args"] == {"path": "AI core (vector)", "tiling key": "2", "blocks": "1"}
    assert operator["ts"] <= kernel["ts"] and kernel["dur"] <= operator["dur"]
    assert operator["tid"] == kernel["tid"] != slices["aclrtMemcpy"]["tid"]


def test_dump_holds_the_chosen_operators_tensors(request, tmp_path):
    dump = {"dump_path": str(tmp_path / "dump"), "dump_mode": "all", "dump_list": [{"layer": ["aclnnCast"]}]}
    run_program(request, tmp_path, {"dump": dump})
    arrays = {path.name.split(".", 1)[1]: np.load(path) for path in (tmp_path / "dump").iterdir()}
    assert arrays.keys() == {"000000.aclnnCast.input.self.npy", "000000.aclnnCast.output.out.npy"}
    for array in arrays.values():
        assert array.dtype == np.float32 and array.tolist() == [[0, 2, 4], [1, 3, 5]]

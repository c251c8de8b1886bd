"""One call of an operator, with its arguments converted by the catalogue's signature."""

import ctypes
from ctypes import byref, c_uint64, c_void_p

import numpy as np
import torch

from codegen.catalogue import Operator, Parameter
from tests.binding import dtypes
from tests.binding.library import Device
from tests.binding.tensor import GUARD_BYTES, DeviceTensor

_VALUE_TYPES = {
    **{"bool": ctypes.c_bool, "int": ctypes.c_int, "float": ctypes.c_float, "double": ctypes.c_double},
    **{f"{u}int{bits}_t": getattr(ctypes, f"c_{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)},
}
_ARRAYS = {
    "int_array": ("IntArray", ctypes.c_int64),
    "float_array": ("FloatArray", ctypes.c_float),
    "bool_array": ("BoolArray", ctypes.c_bool),
}
_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}

_POISON = 0xFF  # NaN in every float type.
_CAPTURE_MODE_GLOBAL = 0


class Call:
    """A context manager that owns the handles and the workspace.

    Arguments by kind: a DeviceTensor; a Python number or 0-d torch tensor for a scalar; a list for a list or an
    array; a key of `dtypes.of`; a string or a number. None is a null pointer. `resized` names the outputs whose
    shape a run changes.
    """

    def __init__(self, device: Device, operator: Operator, arguments: dict, resized=()):
        self._device = device
        self._api = device.api
        self._handles = []
        self._resized = [arguments[name] for name in resized if arguments.get(name)]
        self._phase_one = getattr(self._api, f"{operator.symbol}GetWorkspaceSize")
        self._phase_two = getattr(self._api, operator.symbol)
        self._size, self._executor, self._workspace = c_uint64(), c_void_p(), c_void_p()
        converted = [self._convert(parameter, arguments.get(parameter.name)) for parameter in operator.parameters]
        self._arguments = (*converted, byref(self._size), byref(self._executor))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for destroy, handle in self._handles:
            self._device.check(getattr(self._api, destroy)(handle))
        if self._workspace:
            self._device.free(self._workspace.value)

    def plan(self) -> int:
        """Only phase one. Returns the size of the workspace, or raises AclError."""
        self._device.check(self._phase_one(*self._arguments))
        self._device.check(self._api.aclDestroyAclOpExecutor(self._executor))
        return self._size.value

    def run(self) -> None:
        """Both phases and the sync, on a poisoned workspace. Raises AclError."""
        self._plan()
        self._launch()
        self._wait()

    def run_rebound(self, planned_on: dict[DeviceTensor, DeviceTensor]) -> None:
        """Phase one sees each of these tensors at its partner's address, and the executor is then pointed at it."""
        check, api = self._device.check, self._api
        for tensor, partner in planned_on.items():
            check(api.aclSetRawTensorAddr(tensor.handle, partner.data))
        self._plan()
        # One that cannot be repeated still takes new addresses for its only run.
        is_repeatable = api.aclSetAclOpExecutorRepeatable(self._executor) == 0
        if is_repeatable:
            self._handles.append(("aclDestroyAclOpExecutor", self._executor))
        else:
            assert b"cannot be repeated" in api.aclGetRecentErrMsg()
        for index, tensor in enumerate(planned_on):
            check(api.aclSetTensorAddr(self._executor, index, tensor.handle, tensor.data))
        self._launch()
        self._wait()

    def run_in_graph(self) -> None:
        """Captures phase two, and replays it."""
        check, api, stream, graph = self._device.check, self._api, self._device.stream, c_void_p()
        self._plan()
        check(api.aclmdlRICaptureBegin(stream, _CAPTURE_MODE_GLOBAL))
        try:
            self._launch()
        finally:
            check(api.aclmdlRICaptureEnd(stream, byref(graph)))
        self._handles.append(("aclmdlRIDestroy", graph))
        check(api.aclmdlRIExecuteAsync(graph, stream))
        self._wait()

    def run_again(self) -> None:
        """Both phases and the sync on the workspace of `run`, with as little Python as possible."""
        stream = self._device.stream
        for tensor in self._resized:
            tensor.reset_handle()
        if status := (
            self._phase_one(*self._arguments)
            or self._phase_two(self._workspace, self._size, self._executor, stream)
            or self._api.aclrtSynchronizeStream(stream)
        ):
            self._device.check(status)

    def _plan(self) -> None:
        self._device.check(self._phase_one(*self._arguments))
        if size := self._size.value:
            self._workspace.value = self._device.allocate(size + GUARD_BYTES)
            self._device.fill(self._workspace.value, size + GUARD_BYTES, _POISON)

    def _launch(self) -> None:
        self._device.check(self._phase_two(self._workspace, self._size, self._executor, self._device.stream))

    def _wait(self) -> None:
        device, size = self._device, self._size.value
        device.check(self._api.aclrtSynchronizeStream(device.stream))
        if size and np.any(device.read(self._workspace.value + size, GUARD_BYTES) != _POISON):
            raise AssertionError(f"wrote past its workspace of {size} bytes")

    def _convert(self, parameter: Parameter, value):
        if parameter.kind == "value":
            return _VALUE_TYPES[parameter.c_type.removeprefix("const ")](value)
        if value is None:
            return None
        match parameter.kind:
            case "dtype":
                return ctypes.c_int(value if isinstance(value, int) else dtypes.of(value).code)
            case "string":
                return ctypes.create_string_buffer(value.encode())
            case "tensor":
                return self._own("Tensor", value.create_handle())
            case "scalar":
                return self._own("Scalar", self._create_scalar(value))
            case "tensor_list":
                return self._create_sequence("TensorList", c_void_p, [tensor.create_handle() for tensor in value])
            case "scalar_list":
                return self._create_sequence("ScalarList", c_void_p, [self._create_scalar(item) for item in value])
            case _:
                return self._create_sequence(*_ARRAYS[parameter.kind], value)

    def _create_scalar(self, value) -> int:
        if not isinstance(value, torch.Tensor):
            value = torch.tensor(value, dtype=_NUMBER_TYPES[type(value)])
        return self._api.aclCreateScalar(value.data_ptr(), dtypes.of(value.dtype).code)

    def _create_sequence(self, kind: str, element, items) -> c_void_p:
        return self._own(kind, getattr(self._api, f"aclCreate{kind}")((element * len(items))(*items), len(items)))

    def _own(self, kind: str, address: int | None) -> c_void_p:
        assert address, f"aclCreate{kind} gave no handle"
        self._handles.append((f"aclDestroy{kind}", c_void_p(address)))
        return self._handles[-1][1]

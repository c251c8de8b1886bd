"""For gdb's `source`: `print $values(tensor)` shows a LocalTensor or GlobalTensor, and halves print as numbers."""

import struct
from typing import Any

import gdb  # type: ignore[import-untyped]


def running_core() -> Any:
    """The library has no debugging information, but the kernel knows the type."""
    return gdb.parse_and_eval("*((opapi::aicore::Core* (*)()) 'opapi::aicore::core()')()")


class Values(gdb.Function):  # type: ignore[misc]
    """$values(TENSOR [, COUNT]): the elements of a LocalTensor or GlobalTensor, as an array."""

    def invoke(self, tensor: Any, count: Any = None) -> Any:
        if tensor.type.code == gdb.TYPE_CODE_REF:
            tensor = tensor.referenced_value()
        kind = tensor.type.strip_typedefs()
        if not str(kind.name).startswith(("AscendC::LocalTensor<", "AscendC::GlobalTensor<")):
            raise gdb.GdbError(f"$values takes a LocalTensor or a GlobalTensor, got {kind}")
        element, address = kind.template_argument(0), tensor["address_"]
        if address.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
            size = int(tensor["bufferSize_"])
        else:
            size = int(address["dataLen"]) // element.sizeof
            hardware = gdb.parse_and_eval(f"AscendC::GetPhyType((AscendC::TPosition) {int(address['logicPos'])})")
            address = running_core()["buffers"][int(hardware)]["data"] + address["bufferAddr"]
        size = size if count is None else int(count)
        if size < 1:
            raise gdb.GdbError("the tensor does not know its size; write $values(tensor, count)")
        return address.cast(element.array(size - 1).pointer()).dereference()


class Half:
    def __init__(self, value: Any, is_brain: bool) -> None:
        self.bits = struct.pack("<H", int(value["bits"]))
        self.is_brain = is_brain

    def to_string(self) -> str:
        (number,) = struct.unpack("<f", bytes(2) + self.bits) if self.is_brain else struct.unpack("<e", self.bits)
        return f"{number:.5g}"


def find_printer(value: Any) -> Half | None:
    name = str(value.type.strip_typedefs().name)
    return Half(value, "Brain" in name) if name.startswith("opapi::Float16Of<") else None


Values("values")
gdb.pretty_printers.append(find_printer)

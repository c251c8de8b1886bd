import numpy as np
import torch

from tests.conformance import Draw, binary, refusal, row, unary

INTS = {"self": torch.ones(2, 3).int(), "out": torch.ones(2, 3).int()}
NO_BROADCAST = [refusal("broadcast", **INTS, other=torch.ones(4).int())]


def natively(function):
    """NumPy's function in the promoted dtype, since PyTorch has few operations on the wide unsigned types."""

    def reference(context):
        first, second = (torch.as_tensor(value) for name, value in context.sample.items() if name != "out")
        is_scalar = not isinstance(list(context.sample.values())[1], torch.Tensor)
        dtype = (
            first.dtype if is_scalar or first.dtype == second.dtype else torch.promote_types(first.dtype, second.dtype)
        )
        return torch.as_tensor(np.asarray(function(first.to(dtype).numpy(), second.to(dtype).numpy())))

    return reference


def logical_samples(draw: Draw):
    """LogicalXor takes complex tensors up to rank 7."""
    return (it for it in binary(low=-1, high=1)(draw) if it["self"].dim() < 8 or not it["self"].is_complex())


def shifted_by_scalar(self, shiftBits, context):
    """The scalar's own dtype takes part in the promotion."""
    count = torch.as_tensor(context.sample["shiftBits"])
    return torch.as_tensor(np.asarray(np.left_shift(context.sample["self"].to(count.dtype).numpy(), count.numpy())))


for name in ("And", "Or", "Xor"):
    bitwise = natively(getattr(np, f"bitwise_{name.lower()}"))
    row(f"Bitwise{name}Tensor", samples=binary(), reference=bitwise, errors=NO_BROADCAST)
    row(
        f"Bitwise{name}Scalar",
        samples=unary(mixed=True, other=Draw.scalar),
        reference=bitwise,
        errors=[refusal("other", other=1.5)],
    )
    logical = getattr(torch, f"logical_{name.lower()}")
    row(f"Logical{name}", samples=logical_samples, reference=logical, errors=NO_BROADCAST)

row(
    "BitwiseNot",
    samples=unary(),
    reference=lambda context: torch.from_numpy(np.asarray(~context.sample["self"].numpy())),
    errors=[refusal("out", **INTS | {"self": torch.ones(2, 3).long()})],
)
row("LogicalNot", samples=unary(mixed=True, low=-1, high=1), reference=torch.logical_not)
row("LeftShift", samples=binary(second="shiftBits", low=-9, high=40), reference=natively(np.left_shift))
row("LeftShifts", samples=unary(mixed=True, shiftBits=Draw.scalar), reference=shifted_by_scalar)
row(
    "RightShift",
    samples=binary("input", "shiftBits", low=-9, high=40),
    reference=natively(lambda value, count: np.right_shift(value, np.maximum(count, 0))),
)


def pack_samples(draw: Draw):
    # torch_npu's manual gives 159 and 15 for the first.
    yield {"self": torch.tensor([5, 4, 3, 2, 0, -1, -2, 4, 3, 2, 1, 0, -1, -2], dtype=draw.dtype), "size": 2}
    for count, size in ((0, 1), (3, 1), (96, 4), (1001, 9), *([(160_000, 50)] if draw.large else [])):
        yield {"self": draw.tensor((count,)), "size": size}


def pack(self, size):
    packed = np.packbits((self >= 0).numpy(), bitorder="little")
    return torch.from_numpy(packed).reshape(size, len(packed) // size)


def unpack_samples(draw: Draw):
    for count, size in ((6, 3), (0, 1), (5, 20), (1001, 8), (20_000, 1)):
        dtype = draw.choose("dtype")
        yield {"self": draw.tensor((count,), high=255), "size": size, "dtype": dtype, "out": dtype}


def unpack(self, size):
    bits = np.unpackbits(self.contiguous().numpy(), bitorder="little")
    return torch.from_numpy(bits).reshape(size, len(bits) // size) * 2.0 - 1


SIZE_ERRORS = [refusal("size", size=0), refusal("size", size=7), refusal("out", size=1)]

row("SignBitsPack", samples=pack_samples, reference=pack, errors=[*SIZE_ERRORS, refusal("rank", self=torch.ones(2, 7))])
row("SignBitsUnpack", samples=unpack_samples, reference=unpack, exact=True, errors=SIZE_ERRORS)

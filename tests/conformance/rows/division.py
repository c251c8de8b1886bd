import numpy as np
import torch

from tests.conformance import Draw, binary, refusal, row, with_scalar
from tests.conformance.rows.arithmetic import ERRORS, promoted
from tests.conformance.rows.bitwise import natively

MODES = (None, "trunc", "floor")


def with_safe_divisor(function, self, other, by_zero):
    """Integer division that PyTorch would refuse or trap on: by 0, and of the lowest value by -1."""
    if self.dtype == torch.bool:
        return with_safe_divisor(function, self.char(), other.char(), by_zero).bool()
    is_odd_case = (other == 0) | ((other == -1) & self.dtype.is_signed)
    result = function(torch.where(is_odd_case, -self, self), torch.where(is_odd_case, 1, other))
    return torch.where(other == 0, torch.as_tensor(by_zero).to(self.dtype), result)


def divide(self, other, mode, context):
    """A float quotient is rounded before it is made whole."""
    if mode == 0:
        return self / other
    self, other = promoted(self, other)
    if not self.is_floating_point():
        return with_safe_divisor(lambda a, b: torch.div(a, b, rounding_mode=MODES[mode]), self, other, -1)
    is_double = any(getattr(value, "dtype", None) == torch.float64 for value in context.sample.values())
    return getattr(self.div(other).to(torch.float64 if is_double else torch.float32), MODES[mode])().double()


def floor_divide(self, other, context):
    return divide(self, other, 2, context)


def modulo(function, of_floats):
    def reference(self, other, context):
        if isinstance(self, torch.Tensor) and isinstance(other, torch.Tensor):  # An integer is rounded on promotion.
            narrow = torch.promote_types(context.sample["self"].dtype, context.sample["other"].dtype)
            if narrow.is_floating_point:
                self, other = (it if it.is_floating_point() else it.to(narrow).double() for it in (self, other))
        dtype = torch.result_type(self, other)
        self, other = (torch.as_tensor(value).to(dtype) for value in (self, other))
        if not dtype.is_floating_point:
            return with_safe_divisor(function, self, other, self)
        with np.errstate(all="ignore"):  # PyTorch's vector code gives NaN for huge quotients.
            return torch.as_tensor(of_floats(self.numpy(), other.numpy()))

    return reference


def with_modes(samples):
    def generate(draw: Draw):
        for sample in samples(draw):
            is_complex = any(isinstance(v, torch.Tensor) and v.is_complex() for v in sample.values())
            yield {**sample, "mode": 0 if is_complex else draw.random.randint(0, 2)}

    return generate


def floor_divide_samples(draw: Draw):
    for sample in binary()(draw):
        yield {"out": torch.uint8, **sample} if draw.dtype == torch.bool else sample


def remainder_samples(draw: Draw):
    """The operands must promote to 32 bits or to a float."""
    for sample in binary()(draw):
        dtype = torch.result_type(sample["self"].reshape(-1), sample["other"].reshape(-1))
        yield sample if dtype.is_floating_point or dtype.itemsize >= 4 else {**sample, "other": sample["other"].int()}


fmod, remainder = modulo(torch.fmod, np.fmod), modulo(torch.remainder, np.remainder)
COMPLEX = torch.ones(3, dtype=torch.complex64)
BYTES = torch.ones(3, dtype=torch.int8)

row(
    "DivMod",
    samples=with_modes(binary()),
    reference=divide,
    errors=[*ERRORS, refusal("mode", mode=3), refusal("mode", self=COMPLEX, other=COMPLEX, out=COMPLEX, mode=1)],
)
row("DivMods", samples=with_modes(with_scalar()), reference=divide, errors=[refusal("mode", mode=-1)])
row("FloorDivide", samples=floor_divide_samples, reference=floor_divide, exact=True, errors=ERRORS)
row("FloorDivides", samples=with_scalar(), reference=floor_divide, exact=True)
row("FmodTensor", samples=binary(), reference=fmod, exact=True, signed_zeros=True, errors=ERRORS)
row("FmodScalar", samples=with_scalar(), reference=fmod, exact=True, signed_zeros=True)
row(
    "RemainderTensorTensor",
    samples=remainder_samples,
    reference=remainder,
    errors=[*ERRORS, refusal("promote", self=BYTES, other=BYTES, out=BYTES)],
)
row("RemainderTensorScalar", samples=with_scalar(), reference=remainder)
row("RemainderScalarTensor", samples=with_scalar("other", "self"), reference=remainder)
row("Gcd", samples=binary(), reference=natively(np.gcd))

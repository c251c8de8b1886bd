import numpy as np
import torch

from tests.conformance import ANY, PARAM_INVALID, Draw, binary, refusal, row, with_scalar
from tests.conformance.rows.arithmetic import ERRORS, OLDER, narrowing, promoted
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
    """A float quotient is rounded before it is made whole. The older chips truncate it only once it is a half."""
    if mode == 0:
        return self / other
    is_scalar = not isinstance(other, torch.Tensor)
    self, other = promoted(self, other)
    if not self.is_floating_point():
        return with_safe_divisor(lambda a, b: torch.div(a, b, rounding_mode=MODES[mode]), self, other, -1)
    first, second = context.sample["self"].reshape(-1), context.sample["other"]
    dtype = torch.result_type(first, second if is_scalar else second.reshape(-1))
    if mode == 2 and context.chip in OLDER and isinstance(second, float):
        dtype = torch.float64
    quotient = self.div(other).to(torch.promote_types(dtype, torch.float32))
    return getattr(quotient.to(dtype) if mode == 1 and context.chip in OLDER else quotient, MODES[mode])().double()


def floor_divide(self, other, context):
    return divide(self, other, 2, context)


def with_whole_quotients(samples, other):
    """The older chips cast the quotient of two integers to any dtype."""

    def extended(draw: Draw):
        yield from samples(draw)
        if draw.chip in OLDER and not draw.dtype.is_floating_point and not draw.dtype.is_complex:
            for dtype in (it for it in draw.listed("out") if torch.can_cast(draw.dtype, it)):
                yield {"self": torch.tensor([7, 9]).to(draw.dtype), "other": other(draw.dtype), "out": dtype}

    return extended


def promoting(samples, accept):
    """Where the operands promote to a dtype that the operator lacks, the second becomes int32."""

    def generate(draw: Draw):
        for sample in samples(draw):
            dtype = torch.result_type(sample["self"].reshape(-1), sample["other"].reshape(-1))
            yield sample if accept(dtype, draw.chip) else {**sample, "other": sample["other"].int()}

    return generate


def beside_small_integers(tensor: str, scalar: str):
    """They need a float scalar, or on the older chips an output that decides the dtype."""

    def generate(draw: Draw):
        for sample in with_scalar(tensor, scalar)(draw):
            is_small = draw.dtype.itemsize < 4 and not draw.dtype.is_floating_point
            sample = sample | {scalar: torch.tensor(2.5), "out": torch.float32} if is_small else sample
            if is_small and tensor == "other":  # By 0, floats and integers leave different remainders.
                sample["other"] = sample["other"].masked_fill(sample["other"] == 0, 1)
            is_free = sample.get("out") != ANY or scalar == "other" or draw.chip not in OLDER
            yield sample if is_free else sample | {"out": torch.result_type(sample[tensor], sample[scalar])}

    return generate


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
    if draw.dtype == torch.bool:
        yield {"self": torch.tensor([True, False]), "other": torch.tensor([True]), "out": torch.bool}


fmod, remainder = modulo(torch.fmod, np.fmod), modulo(torch.remainder, np.remainder)
COMPLEX = torch.ones(3, dtype=torch.complex64)
BYTES = torch.ones(3, dtype=torch.int8)

HALVED = with_whole_quotients(binary(), lambda dtype: torch.tensor([2, 4]).to(dtype))
row("Div", samples=HALVED, reference=torch.div, signed_zeros=True, errors=ERRORS)
row("Divs", samples=with_whole_quotients(with_scalar(), lambda _: 2), reference=torch.div, signed_zeros=True)
row(
    "DivMod",
    samples=with_modes(binary()),
    reference=divide,
    errors=[*ERRORS[:2], refusal("mode", mode=3), refusal("mode", self=COMPLEX, other=COMPLEX, out=COMPLEX, mode=1)],
)
row("DivMods", samples=with_modes(with_scalar()), reference=divide, errors=[refusal("mode", mode=-1)])
row(
    "FloorDivide",
    samples=floor_divide_samples,
    reference=floor_divide,
    exact=True,
    errors=[*ERRORS[:2], narrowing(("950",))],
)
row("FloorDivides", samples=with_scalar(), reference=floor_divide, exact=True)
row(
    "FmodTensor",
    samples=promoting(binary(), lambda dtype, _: dtype != torch.int16),
    reference=fmod,
    exact=True,
    signed_zeros=True,
    errors=[*ERRORS[:2], refusal("promote", self=BYTES, other=BYTES.byte(), out=BYTES)],
)
row("FmodScalar", samples=with_scalar(), reference=fmod, exact=True, signed_zeros=True)
row(
    "RemainderTensorTensor",
    samples=promoting(binary(), lambda dtype, _: dtype.is_floating_point or dtype.itemsize >= 4),
    reference=remainder,
    errors=[*ERRORS, refusal("promote", self=BYTES, other=BYTES, out=BYTES)],
)
row("RemainderTensorScalar", samples=beside_small_integers("self", "other"), reference=remainder)
row("RemainderScalarTensor", samples=beside_small_integers("other", "self"), reference=remainder)
row(
    "Gcd",
    samples=promoting(binary(), lambda dtype, chip: dtype.itemsize > 1 or (chip == "950" and dtype != torch.bool)),
    reference=natively(np.gcd),
    errors=[refusal("promote", PARAM_INVALID, OLDER, self=BYTES, other=BYTES, out=BYTES)],
)

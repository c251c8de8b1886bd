import math

import torch

from tests.conformance import OF_ABSOLUTES, PARAM_INVALID, Draw, refusal, row

ONES = torch.ones(2, 3)
LARGE = (((300, 700), [0]), ((3, 70001), [1]), ((70001, 3), [0]), ((40, 5, 900), [0, 2]), ((9000, 2, 3), [1]))


def some_dims(draw: Draw, rank: int) -> list[int]:
    dims = draw.random.sample(range(max(rank, 1)), draw.random.randint(1, max(rank, 1)))
    return [dim - max(rank, 1) if draw.random.random() < 0.5 else dim for dim in dims]


def count(tensor, dims) -> int:
    return math.prod(tensor.shape[dim] for dim in dims) if dims and tensor.dim() else tensor.numel()


def reductions(draw: Draw, empty=True, low=None, high=None):
    """Yields (tensor, dims, keep). Without `empty`, no reduced dim has size 0."""
    pairs = [(shape, some_dims(draw, len(shape))) for shape in draw.shapes(empty=empty)]
    pairs += [((5, 37), []), ((0, 4), [1]), ((6, 9, 70), [1])]
    if draw.large:
        pairs += LARGE if draw.dtype == torch.float32 else draw.random.sample(LARGE, 1)
    for shape, dims in pairs:
        yield draw.tensor(shape, low=low, high=high), dims, draw.random.random() < 0.5


def over(dim="dim", keep="keepDim", extra=lambda draw: {}, name="self", **options):
    def samples(draw: Draw):
        for tensor, dims, keep_dims in reductions(draw, **options):
            yield {name: tensor, dim: dims, keep: keep_dims, **extra(draw)}

    return samples


def with_specials(draw: Draw, tensor):
    """Adds ties, and at times NaN and the extremes."""
    tensor = (tensor.float().round() if tensor.is_floating_point() else tensor).to(tensor.dtype).contiguous()
    specials = draw.specials()
    for _ in range(draw.random.choice((0, 3)) if tensor.numel() else 0):
        tensor.view(-1)[draw.random.randrange(tensor.numel())] = specials[draw.random.randrange(len(specials))]
    return tensor


def along(keep="keepdim", extra=lambda draw: {}):
    def samples(draw: Draw):
        for tensor, dims, keep_dims in reductions(draw, empty=False):
            yield {"self": with_specials(draw, tensor), "dim": (dims or [0])[0], keep: keep_dims, **extra(draw)}
        yield {"self": draw.specials().repeat(2, 3), "dim": 1, keep: False, **extra(draw)}
        yield {"self": draw.specials().repeat(3, 2).T, "dim": 0, keep: False, **extra(draw)}

    return samples


def whole(draw: Draw):
    for shape in draw.shapes(empty=False):
        yield {"self": with_specials(draw, draw.tensor(shape))}


def every(tensor, dims):
    return list(dims or range(tensor.dim()))


def dim_errors(dim="dim", name="self", out="out"):
    return [
        refusal((dim, "[-2, 1]"), **{name: ONES, dim: [2]}),
        refusal((dim, "repeat"), **{name: ONES, dim: [1, -1]}),
        refusal((out, "shape"), **{name: ONES, dim: [1], out: torch.ones(5)}),
    ]


def cast(tensor, dtype):
    """The input as an operator that computes in `dtype` sees it."""
    tensor = (tensor.real if tensor.is_complex() and not dtype.is_complex and dtype != torch.bool else tensor).to(dtype)
    return tensor.to(
        torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else torch.int64
    )


def summable(tensor):
    """Doubles lose their low bits, for an oracle that adds them one by one and would else be the less exact."""
    narrow = {torch.float64: torch.float32, torch.complex128: torch.complex64}.get(tensor.dtype, tensor.dtype)
    return tensor.to(narrow).to(tensor.dtype)


def result_dtype(draw: Draw):
    dtype = draw.choose("dtype", lambda dtype: torch.can_cast(draw.dtype, dtype) and not dtype.is_complex)
    dtype = dtype if dtype is not None and draw.random.random() < 0.4 else draw.dtype
    return {"dtype": dtype, "out": dtype}


def real_if_empty(samples):
    return lambda draw: (s for s in samples(draw) if s["self"].numel() or not draw.dtype.is_complex)


def reduce_sum(self, dims, keepDims, dtype):
    return cast(self, dtype).sum(every(self, dims), keepDims)


def absolute_sum(self, dims, keep):
    return (self * 1.0).abs().nan_to_num(0).sum(every(self, dims), keep)


row(
    "ReduceSum",
    samples=real_if_empty(over("dims", "keepDims", result_dtype)),
    reference=reduce_sum,
    magnitude=lambda self, dims, keepDims: absolute_sum(self, dims, keepDims),
    errors=[
        *dim_errors("dims")[:2],
        refusal(("out", "shape"), self=ONES, dims=[1], dtype=torch.float32, out=torch.ones(5)),
        refusal("dtype", dtype=torch.int32, out=torch.ones(2)),
        refusal("complex", self=torch.ones(0), dims=[0], dtype=torch.complex64, out=torch.ones(()).cfloat()),
    ],
)


def nansum_samples(draw: Draw):
    for sample in over(extra=result_dtype)(draw):
        tensor = sample["self"]
        yield sample | {"self": tensor.where(tensor < 3, math.nan) if tensor.is_floating_point() else tensor}


row(
    "ReduceNansum",
    samples=nansum_samples,
    reference=lambda self, dim, keepDim, dtype: cast(self, dtype).nansum(every(self, dim), keepDim),
    magnitude=lambda self, dim, keepDim: absolute_sum(self, dim, keepDim),
    errors=dim_errors()[:2],
)


def noop(name):
    return lambda draw: {name: draw.random.random() < 0.5}


def log_sum(data, axes, keepDims, noopWithEmptyAxes):
    if noopWithEmptyAxes and not axes:
        return data
    sums = data.sum(every(data, axes), keepDims)
    return sums.log() if data.numel() else sums


row(
    "ReduceLogSum",
    samples=over("axes", "keepDims", noop("noopWithEmptyAxes"), name="data", low=0.1),
    reference=log_sum,
    magnitude=lambda: torch.ones(()),
    errors=dim_errors("axes", "data", "reduce"),
)


def mean(self, dim, keepDim, dtype):
    values = cast(self, dtype)
    if values.is_floating_point() or values.is_complex():
        return values.mean(every(self, dim), keepDim)
    return values.double().mean(every(self, dim), keepDim).nan_to_num(0).long()


def mean_samples(draw: Draw):
    if draw.dtype in (torch.float64, torch.complex128):
        for shape in ((30001, 3), (3001, 40)):
            tensor = draw.tensor(shape[1:]).expand(shape)
            yield {"self": tensor, "dim": [0], "keepDim": False, "dtype": draw.dtype, "out": draw.dtype}
    yield from real_if_empty(over(extra=result_dtype))(draw)
    yield {"self": draw.tensor((7, 9)), "dim": [1], "keepDim": True, "dtype": draw.dtype, "out": draw.dtype}


def absolute_mean(self, dim, keepDim):
    return (self * 1.0).abs().mean(every(self, dim), keepDim)


row(
    "Mean",
    samples=mean_samples,
    reference=mean,
    magnitude=absolute_mean,
    errors=[
        *dim_errors()[:2],
        refusal("cast", self=ONES, dtype=torch.int32, out=torch.ones(2).int()),
        refusal("cast", self=ONES, dtype=torch.float32, out=torch.ones(2).int()),
    ],
)


def mean_v2(self, dim, keepDim, noopWithEmptyAxes, context):
    return self if noopWithEmptyAxes and not dim else mean(self, dim, keepDim, context.dtype)


row(
    "MeanV2",
    samples=real_if_empty(over(extra=lambda draw: noop("noopWithEmptyAxes")(draw) | {"out": draw.dtype})),
    reference=mean_v2,
    magnitude=lambda self, dim, keepDim, noopWithEmptyAxes: (
        self if noopWithEmptyAxes and not dim else absolute_mean(self, dim, keepDim)
    ),
    errors=dim_errors(),
)


def factors(draw: Draw, shape):
    """Products of them neither vanish nor overflow."""
    tensor = draw.terms(shape)
    if tensor.is_floating_point() or tensor.is_complex():
        return (1 + tensor / (4 * max(tensor.numel(), 1) ** 0.5)).to(tensor.dtype)
    return tensor if tensor.dtype == torch.bool else tensor | 1


def prod_samples(draw: Draw):
    for shape in draw.shapes(empty=not draw.dtype.is_complex):
        yield {"self": factors(draw, shape), "dtype": draw.dtype, "out": draw.dtype}
    if not draw.dtype.is_floating_point and not draw.dtype.is_complex:  # Each factor is converted first.
        for least in (0.5, 0.0, 1.5):
            yield {"self": torch.tensor([[2.5, least], [3.75, 1.25]]), "dtype": draw.dtype, "out": draw.dtype}


def prod_dim_samples(draw: Draw):
    for sample in prod_samples(draw):
        dim = some_dims(draw, sample["self"].dim())[0]
        yield (
            sample
            | {"dim": dim, "keepDim": draw.random.random() < 0.5}
            | result_dtype(draw)
            | ({} if draw.dtype.is_floating_point else {"dtype": draw.dtype, "out": draw.dtype})
        )


row(
    "Prod",
    samples=prod_samples,
    reference=lambda self, dtype: cast(self, dtype).prod(),
    magnitude=lambda self: self.abs().prod() * self.numel() ** 0.5,
    errors=[refusal("dtype", dtype=torch.int32, out=torch.ones(())), refusal("shape", out=torch.ones(2))],
)
row(
    "ProdDim",
    samples=prod_dim_samples,
    reference=lambda self, dim, keepDim, dtype: cast(self, dtype).prod(dim, keepDim),
    magnitude=lambda self, dim, keepDim: self.abs().prod(dim, keepDim) * count(self, [dim]) ** 0.5,
    errors=[refusal("dim", dim=2)],
)


def log_sum_exp_samples(draw: Draw):
    yield from over(extra=lambda draw: {"out": draw.choose("out")})(draw)
    if draw.dtype.is_floating_point:
        rows = [[-math.inf, -math.inf], [math.inf, 1], [math.nan, 1], [-math.inf, 2], [1000, 1000]]
        yield {"self": torch.tensor(rows, dtype=draw.dtype), "dim": [1], "keepDim": False}


row(
    "LogSumExp",
    samples=log_sum_exp_samples,
    reference=lambda self, dim, keepDim: self.double().logsumexp(every(self, dim) or [0], keepDim),
    magnitude=lambda: torch.ones(()) * 4,
    errors=dim_errors(),
)


def vector_norm(self, p, dims, keep):
    self = self.real.double()
    if count(self, dims) == 0:
        return self.sum(every(self, dims), keep)
    return torch.linalg.vector_norm(self, p, dims or None, keep)


def order(draw: Draw) -> float:
    return draw.random.choice((2.0, 2.0, 1.0, 0.0, 3.0, 1.5, -2.0, math.inf, -math.inf))


def with_any_dtypes(samples, arguments):
    """The older chips cast any input to a float, and the norm to any dtype."""

    def extended(draw: Draw):
        if draw.dtype in (torch.float32, torch.float16, torch.bfloat16):
            yield from samples(draw)
        if draw.chip != "950":
            for dtype in draw.listed("out") if draw.dtype == torch.float32 else [torch.float32]:
                yield {"self": torch.tensor([[3, 4], [2, 5]]).to(draw.dtype), "out": dtype} | arguments(dtype)

    return extended


def norm_arguments(draw: Draw):
    return {"pScalar": order(draw), "out": draw.choose("out", lambda it: it.is_floating_point and it.itemsize <= 4)}


row(
    "Norm",
    samples=with_any_dtypes(
        over(keep="keepdim", extra=norm_arguments), lambda _: {"pScalar": 2.0, "dim": [1], "keepdim": False}
    ),
    reference=vector_norm,
    errors=dim_errors(),
)


def linalg_norm_arguments(draw: Draw):
    dtype = draw.random.choice((draw.dtype, torch.float32))
    return {"ord": order(draw), "dtype": dtype, "out": dtype}


row(
    "LinalgVectorNorm",
    samples=with_any_dtypes(
        over("dims", "keepDims", linalg_norm_arguments),
        lambda dtype: {"ord": 2.0, "dims": [1], "keepDims": False, "dtype": dtype},
    ),
    reference=lambda self, ord, dims, keepDims: vector_norm(self, ord, dims, keepDims),
    errors=[
        *dim_errors("dims"),
        refusal("dtype", PARAM_INVALID, ("950",), dtype=torch.float16, out=torch.ones(2).half()),
    ],
)


def variance(self, dim, correction, keepdim):
    dims = every(self, dim)
    squares = (self - self.mean(dims, True)).square().sum(dims, keepdim)
    return squares / (max(count(self, dim) - correction, 0) if count(self, dim) else 0)


def variance_samples(name="correction", choices=(0, 1, 1, 3)):
    def samples(draw: Draw):
        yield from over(keep="keepdim", extra=lambda draw: {name: draw.random.choice(choices)})(draw)
        yield {"self": draw.tensor((9, 500), low=100, high=110), "dim": None, "keepdim": False, name: choices[1]}

    return samples


def with_mean(function):
    return lambda self, dim, correction, keepdim: (
        function(self, dim, correction, keepdim),
        self.mean(every(self, dim), keepdim),
    )


def deviation(self, dim, correction, keepdim):
    return variance(self, dim, correction, keepdim).sqrt()


def mean_only(self, dim, keepdim):
    return None, absolute_mean(self, dim, keepdim)


row("Var", samples=variance_samples("unbiased", (False, True)), reference=variance, errors=dim_errors())
row("VarCorrection", samples=variance_samples(), reference=variance, errors=dim_errors())
row("Std", samples=variance_samples(), reference=deviation, errors=dim_errors())
row("VarMean", samples=variance_samples(), reference=with_mean(variance), magnitude=mean_only)
row("StdMeanCorrection", samples=variance_samples(), reference=with_mean(deviation), magnitude=mean_only)


def extreme_samples(dim="dim", keep="keepDim", extra=lambda draw: {}):
    return lambda draw: (
        sample | {"self": with_specials(draw, sample["self"])} for sample in over(dim, keep, extra, empty=False)(draw)
    )


EMPTY_DIM = refusal("empty", self=torch.ones(2, 0), dim=[1])
OTHER_DTYPE = refusal("dtype", out=torch.ones(2).half())

row("Amax", samples=extreme_samples(), reference=torch.amax, exact=True, errors=[*dim_errors(), EMPTY_DIM, OTHER_DTYPE])
row("Amin", samples=extreme_samples(), reference=torch.amin, exact=True, errors=[*dim_errors(), EMPTY_DIM, OTHER_DTYPE])
row("Max", samples=whole, reference=torch.max, exact=True, errors=[refusal("out", out=torch.ones(2))])
row("Min", samples=whole, reference=torch.min, exact=True, errors=[refusal("out", out=torch.ones(2))])
row(
    "MaxV2",
    samples=extreme_samples("dims", "keepDims", noop("noopWithEmptyDims")),
    reference=lambda self, dims, keep, noop: self if noop and not dims else self.amax(dims, keep),
    exact=True,
    errors=dim_errors("dims"),
)


def both_extremes(self, dim=(), keepDim=False):
    return self.amin(dim, keepDim), self.amax(dim, keepDim)


row(
    "Aminmax",
    samples=extreme_samples(),
    reference=lambda self, dim, keepDim: both_extremes(self, dim, keepDim),
    exact=True,
    errors=[EMPTY_DIM],
)
row("AminmaxAll", samples=whole, reference=both_extremes, exact=True)
row(
    "AminmaxDim",
    samples=along("keepDim"),
    reference=lambda self, dim, keepDim: both_extremes(self, dim, keepDim),
    exact=True,
)

INDEX_ERRORS = [refusal("dim", dim=2)]

for name, function in (("MaxDim", torch.max), ("MinDim", torch.min)):
    samples = along(extra=lambda draw: {"indices": draw.choose("indices")})
    row(name, samples=samples, reference=function, exact=True, errors=INDEX_ERRORS)
for name, function in (("ArgMax", torch.argmax), ("ArgMin", torch.argmin)):
    row(
        name,
        samples=along(extra=lambda draw: {"out": draw.choose("out")}),
        reference=function,
        errors=INDEX_ERRORS + [refusal("empty", self=torch.ones(2, 0), dim=1)] * (name == "ArgMin"),
    )


def truth_samples(usual: bool):
    def samples(draw: Draw):
        for tensor, dims, keep in reductions(draw, low=1):
            rare = draw.tensor(tensor.shape, torch.float32, 0, 1) < 1 / max(count(tensor, dims), 1)
            tensor = (tensor | True if tensor.dtype == torch.bool else tensor) * (rare != usual)
            yield {"self": tensor, "dim": dims, "keepdim": keep, "out": draw.choose("out")}
        yield {"self": draw.specials()[:, None], "dim": [1], "keepdim": False, "out": torch.bool}

    return samples


for name, function in (("All", torch.all), ("Any", torch.any)):
    row(
        name,
        samples=truth_samples(name == "All"),
        reference=lambda self, dim, keepdim, function=function: function(self != 0, every(self, dim), keepdim),
        errors=dim_errors()[: 2 if name == "All" else 1],
    )


def dot_samples(draw: Draw):
    for shape in draw.shapes(min_rank=1, max_rank=1):
        yield {"self": draw.tensor(shape), "tensor": draw.tensor(shape)}


row(
    "Dot",
    samples=dot_samples,
    reference=lambda self, tensor: (self * tensor).sum(dtype=self.dtype),
    magnitude=OF_ABSOLUTES,
    errors=[refusal("shape", self=torch.ones(3), tensor=torch.ones(4)), refusal("out", out=torch.ones(1))],
)
row(
    "Trace",
    samples=lambda draw: ({"self": draw.tensor(shape)} for shape in draw.shapes(min_rank=2, max_rank=2)),
    reference=lambda self: self.diagonal().sum(),
    magnitude=OF_ABSOLUTES,
    errors=[refusal("self", self=torch.ones(3)), refusal("INT64", self=ONES.int(), out=torch.ones(()))],
)


def channel_samples(draw: Draw):
    for shape in (*draw.shapes(min_rank=4, empty=False), (2, 40, 7, 7), (3, 50, 2, 2), (0, 3, 2, 2)):
        yield {"self": draw.tensor(shape)}


POOL_ERRORS = [refusal("self", self=ONES), refusal("shape", out=torch.ones(1, 1, 1, 2))]

row(
    "GlobalAveragePool",
    samples=channel_samples,
    reference=lambda self: self.mean(list(range(2, self.dim())), True),
    magnitude=OF_ABSOLUTES,
    errors=POOL_ERRORS,
)
row(
    "GlobalMaxPool",
    samples=channel_samples,
    reference=lambda self: self.amax(list(range(2, self.dim())), True),
    exact=True,
    errors=POOL_ERRORS,
)


def equal_samples(draw: Draw):
    for shape in draw.shapes():
        tensor = draw.tensor(shape, low=1).contiguous()
        other = tensor.clone()
        if tensor.numel() and draw.random.random() < 0.5:
            other.view(-1)[draw.random.randrange(tensor.numel())] = 0
        yield {"self": tensor, "other": other}
    for place in (0, -1) if draw.large else ():  # In the first of many tiles, and in the last.
        other = torch.ones(700_001, dtype=draw.dtype)
        other[place] = 0
        yield {"self": torch.ones_like(other), "other": other}
    yield {"self": draw.specials(), "other": draw.specials()}
    yield {"self": ONES.to(draw.dtype), "other": ONES.T.to(draw.dtype)}
    if draw.dtype.is_signed:
        yield {"self": ONES.to(draw.dtype), "other": ONES}


row(
    "Equal",
    samples=equal_samples,
    reference=lambda self, other: torch.tensor([self.shape == other.shape and bool((self == other).all())]),
    errors=[refusal("shape", out=torch.ones(2).bool())],
)

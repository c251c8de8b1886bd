"""PyTorch's own call for each operator that it also has.

A conformance reference is no fair peer: many are plain formulas, far slower than PyTorch's kernel.
"""

import contextlib
import functools
import re
from collections.abc import Callable
from functools import partial as call

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only

from tests.conformance.operand import as_operand
from tests.conformance.table import Row, bind

aten = torch.ops.aten

_NOT_IN_PYTORCH = ("cubeMathType", "implMode", "noopWithEmptyDims", "noopWithEmptyAxes", "seed", "offset")
_VARIANT = re.compile(r"(V\d|Tensor|Scalar|List|Inplace|Self|Other|Out|WithDim|Dim|Int|s)$")
_ROUNDING = (None, "trunc", "floor")
_SCATTER_REDUCTIONS = (None, "sum", "prod", "amax", "amin", "mean")

# PyTorch's call of that name does another job, or none on a CPU.
_NAMESAKES = (
    *("Sum", "Resize", "MaskedScale", "MultinomialTensor", "GatherV3", "OneHot", "SliceV2", "CumsumV2"),
    *("BatchNormStats", "BatchNormElemt", "BatchNormGatherStatsWithCounts", "ConvertWeightToINT4Pack"),
)
_UNCHECKED = ("CtcLossBackward",)  # PyTorch crashes on a grown sample whose tensors no longer fit each other.

# Those that take the operator's inputs in order, under another name.
_RENAMED = {
    **{"SWhere": torch.where, "BatchMatMul": torch.bmm, "AminmaxAll": torch.aminmax, "Glu": F.glu},
    **{"LeftShift": torch.bitwise_left_shift, "RightShift": torch.bitwise_right_shift, "RoundDecimals": torch.round},
    **{"ReduceSum": torch.sum, "ReduceNansum": torch.nansum, "Softmax": torch.softmax, "LogSoftmax": torch.log_softmax},
    **{"Permute": torch.permute_copy, "Slice": torch.slice_copy, "Expand": torch.expand_copy},
    **{
        "SplitTensor": torch.split_copy,
        "SplitWithSize": torch.split_with_sizes_copy,
        "UnfoldGrad": aten.unfold_backward,
    },
    **{"InplaceMaskedFillScalar": torch.Tensor.masked_fill_, "InplaceMaskedFillTensor": torch.Tensor.masked_fill_},
    **{"InplaceMaskedScatter": torch.Tensor.masked_scatter_, "InplacePut": torch.Tensor.put_},
    **{"InplaceFillDiagonal": torch.Tensor.fill_diagonal_, "InplaceCumprod": torch.Tensor.cumprod_},
    **{"MaxPool3dWithArgmax": aten.max_pool3d_with_indices, "Im2colBackward": aten.col2im, "MaxV2": torch.amax},
    **{"BatchNorm": torch.native_batch_norm, "BatchNormBackward": aten.native_batch_norm_backward},
    **{"GroupNorm": torch.native_group_norm, "GroupNormBackward": aten.native_group_norm_backward},
    **{"LayerNorm": torch.native_layer_norm, "LayerNormBackward": aten.native_layer_norm_backward},
    **{"LayerNormWithImplMode": torch.native_layer_norm, "NLLLoss": aten.nll_loss_forward},
    **{
        "ForeachPowScalarAndTensor": torch._foreach_pow,
        "VarCorrection": torch.var,
        "StdMeanCorrection": torch.std_mean,
    },
    **{"AdaptiveAvgPool3dBackward": aten._adaptive_avg_pool3d_backward},
    **{"Inverse": torch.linalg.inv, "LinalgCholesky": torch.linalg.cholesky},
}


def _max_pool_backward(function) -> Callable:
    return lambda gradOutput, self, indices, **window: call(
        function, gradOutput, self, *window.values(), indices.long()
    )


def _pool_without_divisor(function) -> Callable:
    def peer(divisorOverride, **inputs):
        inputs.pop("cubeMathType", None)
        return call(function, *inputs.values(), divisorOverride or None)

    return peer


def _into(model, method: Callable, *arguments) -> Callable:
    return call(method, torch.empty_like(as_operand(model).values), *arguments)


def _instance_norm(x, gamma, beta, dataFormat, eps) -> Callable:
    return call(F.instance_norm, x if dataFormat == "NCHW" else x.movedim(-1, 1), weight=gamma, bias=beta, eps=eps)


# The others, as functions of the operator's inputs.
_ADAPTED = {
    "GeluV2": lambda x, approximate: call(F.gelu, x, approximate=("none", "tanh")[approximate]),
    "Gelu": lambda self: call(F.gelu, self, approximate="tanh"),
    "GeluBackward": lambda gradOutput, self: call(aten.gelu_backward, gradOutput, self, approximate="tanh"),
    "GeluBackwardV2": lambda gradOutput, self, approximate: call(
        aten.gelu_backward, gradOutput, self, approximate=approximate
    ),
    "Cast": lambda self, dtype: call(torch.empty_like(self, dtype=dtype).copy_, self),
    "InplaceCopy": lambda src, context: _into(context.sample["selfRef"], torch.Tensor.copy_, src),
    "InplaceZero": lambda context: _into(context.sample["selfRef"], torch.Tensor.zero_),
    "InplaceFillScalar": lambda value, context: _into(context.sample["selfRef"], torch.Tensor.fill_, value),
    "ForeachCopy": lambda x: call(torch._foreach_copy_, [torch.empty(it.shape, dtype=it.dtype) for it in x], x),
    "LogSigmoidForward": lambda self: call(F.logsigmoid, self),
    "LogSigmoidBackward": lambda gradOutput, self: call(
        aten.log_sigmoid_backward, gradOutput, self, aten.log_sigmoid_forward(self)[1]
    ),
    "Flatten": lambda self: _into(self.contiguous(), torch.Tensor.copy_, self),
    "Real": lambda self: _into(self.real.contiguous(), torch.Tensor.copy_, self.real),
    "DivMod": lambda self, other, mode: call(torch.div, self, other, rounding_mode=_ROUNDING[mode]),
    "DivMods": lambda self, other, mode: call(torch.div, self, other, rounding_mode=_ROUNDING[mode]),
    "Gather": lambda self, dim, index: call(torch.gather, self, dim, index.long() % self.shape[dim]),
    "GatherV2": lambda self, dim, index: call(torch.index_select, self, dim, index.flatten() % self.shape[dim]),
    "IndexAddV2": lambda self, dim, index, source, alpha: call(torch.index_add, self, dim, index, source, alpha=alpha),
    "IndexFillTensor": lambda self, dim, index, value: call(torch.index_fill, self, dim, torch.tensor(index), value),
    "ScatterReduce": lambda self, dim, index, src, reduce, includeSelf: call(
        torch.scatter_reduce, self, dim, index.long(), src, _SCATTER_REDUCTIONS[reduce], include_self=includeSelf
    ),
    "Scatter": lambda self, dim, index, src: call(torch.scatter, self, dim, index.long(), src),
    "ScatterValue": lambda self, dim, index, value: call(torch.scatter, self, dim, index.long(), value),
    "IndexCopy": lambda selfRef, dim, index, source: call(torch.index_copy, selfRef, dim, index.long(), source),
    "MaskedSelect": lambda self, mask: call(torch.masked_select, self, mask.bool()),
    "RepeatInterleave": lambda self, repeats: call(torch.repeat_interleave, self, repeats),
    "RepeatInterleaveTensor": lambda repeats: call(torch.repeat_interleave, repeats),
    "RepeatInterleaveInt": lambda self, repeats: call(torch.repeat_interleave, self, repeats),
    "KlDiv": lambda self, target, reduction, logTarget: call(
        torch.kl_div, self, target, reduction, log_target=logTarget
    ),
    "CrossEntropyLoss": lambda input, target: call(F.cross_entropy, input, target),
    "Addmv": lambda self, mat, vec, alpha, beta: call(torch.addmv, self, mat, vec, alpha=alpha, beta=beta),
    "AvgPool2d": _pool_without_divisor(F.avg_pool2d),
    "AvgPool3d": _pool_without_divisor(F.avg_pool3d),
    "AvgPool2dBackward": _pool_without_divisor(aten.avg_pool2d_backward),
    "AvgPool3dBackward": _pool_without_divisor(aten.avg_pool3d_backward),
    "MaxPool2dWithIndicesBackward": _max_pool_backward(aten.max_pool2d_with_indices_backward),
    "MaxPool3dWithArgmaxBackward": _max_pool_backward(aten.max_pool3d_with_indices_backward),
    "AdaptiveMaxPool3dBackward": _max_pool_backward(aten.adaptive_max_pool3d_backward),
    "MaxUnpool2d": lambda self, indices, outputSize: call(aten.max_unpool2d, self, indices.long(), outputSize),
    "EmbeddingDenseBackward": lambda grad, indices, numWeights, paddingIdx, scaleGradByFreq: call(
        aten.embedding_dense_backward, grad, indices.long(), numWeights, min(paddingIdx, numWeights), scaleGradByFreq
    ),
    "Einsum": lambda tensors, equation: call(torch.einsum, equation, *tensors),
    "Aminmax": lambda self, dim, keepDim: call(torch.aminmax, self, dim=dim[0] if dim else None, keepdim=keepDim),
    "DropoutV3": lambda input, p: call(torch.native_dropout, input, p, True),
    "CircularPad2d": lambda self, padding: call(F.pad, self, padding, "circular"),
    "CircularPad3d": lambda self, padding: call(F.pad, self, padding, "circular"),
    "ConvDepthwise2d": lambda self, weight, bias, stride, padding, dilation: call(
        F.conv2d, self, weight, bias, stride, padding, dilation, self.shape[1]
    ),
    "LinalgQr": lambda self, mode: call(torch.linalg.qr, self, ("reduced", "complete", "r")[mode]),
    "InstanceNorm": _instance_norm,
    "RmsNorm": lambda x, gamma, epsilon: call(torch.rms_norm, x, gamma.shape, gamma, epsilon),
    "SoftmaxBackward": lambda gradOutput, output, dim: call(
        torch._softmax_backward_data, gradOutput, output, dim, output.dtype
    ),
    "LogSoftmaxBackward": lambda gradOutput, output, dim: call(
        torch._log_softmax_backward_data, gradOutput, output, dim, output.dtype
    ),
    "Sort": lambda self, stable, dim, descending: call(torch.sort, self, stable=stable, dim=dim, descending=descending),
    "Argsort": lambda self, dim, descending: call(torch.argsort, self, stable=True, dim=dim, descending=descending),
    "UniqueDim": lambda self, sorted, returnInverse, dim: call(aten.unique_dim, self, dim, sorted, returnInverse, True),
}


@functools.cache
def _builtins() -> dict[str, Callable]:
    """By name without underscores. Python's bindings come before the dispatcher's, which cost more."""
    operators = (name.removeprefix("aten::") for name in torch._C._dispatch_get_all_op_names() if "aten::" in name)
    spaces = [(space, dir(space)) for space in (torch._C._VariableFunctions, torch._C._nn, torch._C._special)]
    spaces += [(torch._C._linalg, dir(torch._C._linalg)), (aten, [name.partition(".")[0] for name in operators])]
    found = {}
    for space, names in spaces:
        for name in sorted(names, key=lambda name: name.startswith("_")):
            if not name.endswith("_"):
                found.setdefault(re.sub("^special|_", "", name), getattr(space, name))
    return found


def _builtin(name: str) -> Callable | None:
    while name not in _RENAMED and name.lower() not in _builtins():
        if not _VARIANT.search(name):
            return None
        name = _VARIANT.sub("", name)
    return _RENAMED.get(name) or _builtins()[name.lower()]


def has_peer(row: Row) -> bool:
    """An in-place form, such as InplaceAdd, is timed through its base."""
    name = row.operator.name
    if row.forwarded or name.endswith("Inplace") or name in _NAMESAKES + _UNCHECKED:
        return False
    return name in _ADAPTED or _builtin(name) is not None


def _keyword(name: str) -> str:
    name = re.sub("Optional$", "", name).replace("keepDims", "keepdim").replace("keepDim", "keepdim")
    return re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name)


def _by_signature(row: Row, inputs: dict) -> Callable:
    """The inputs in order; PyTorch takes the last few, such as alpha, only by name."""
    function = _builtin(row.operator.name)
    names = [name for name in inputs if name not in _NOT_IN_PYTORCH]
    if row.operator.name.startswith("Foreach"):  # Their factors come as tensors.
        inputs = {name: value.squeeze().tolist() if torch.is_tensor(value) else value for name, value in inputs.items()}
    for count in range(len(names), 0, -1):
        by_name = {_keyword(name): inputs[name] for name in names[count:]}
        candidate = call(function, *(inputs[name] for name in names[:count]), **by_name)
        with contextlib.suppress(TypeError, RuntimeError):
            candidate()
            return candidate
    raise NotImplementedError(f"PyTorch does not take these arguments of {row.operator.name}")


def native_call(row: Row, inputs: dict, context) -> Callable:
    """The call, with its outputs preallocated if PyTorch allows. Raises NotImplementedError if it has none."""
    adapt = _ADAPTED.get(row.operator.name)
    allocating = bind(adapt, inputs, context=context)() if adapt else _by_signature(row, inputs)
    try:
        result = tree_map_only(torch.Tensor, torch.Tensor.contiguous, allocating())  # The layout that opapi is given.
    except (RuntimeError, IndexError) as error:
        raise NotImplementedError(str(error)) from None
    for keyword in ("out", "grad_input"):
        with contextlib.suppress(TypeError, RuntimeError):
            preallocated = call(allocating, **{keyword: result})
            preallocated()
            return preallocated
    return allocating

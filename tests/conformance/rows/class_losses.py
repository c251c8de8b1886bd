import math

import torch
import torch.nn.functional as F

from tests.conformance import ANY, OF_ABSOLUTES, Draw, refusal, row
from tests.conformance.rows.layer_norm import F32, TILING_ERROR
from tests.conformance.rows.pointwise_losses import NONE, reduced
from tests.conformance.rows.stitch import AICPU_FAULT, VECTOR_FAULT

aten = torch.ops.aten
REDUCTIONS = ("none", "mean", "sum")
MATRICES = [(5, 7), (9,), (70, 33), (1, 1), (0, 4)]
IMAGES = [(2, 5, 3, 7), (1, 3, 1, 1), (0, 4, 2, 2)]


def targets(draw: Draw, shape):
    """For scores of this shape. Class 2 is at times ignored, as is a value that is no class."""
    dtype, classes = draw.choose("target"), shape[min(len(shape) - 1, 1)]
    target = draw.tensor(shape[:1] + shape[2:] if len(shape) > 1 else (), dtype, low=0, high=classes - 1)
    ignored = draw.random.choice((2, 255))
    return {"target": torch.where(target == 1, ignored if ignored > 2 else 1, target).to(dtype), "ignoreIndex": ignored}


def nll_samples(shapes, large, backward=False):
    def samples(draw: Draw):
        for index, shape in enumerate(shapes + [large] * draw.large):
            for reduction in range(3) if index == 0 else [draw.random.randrange(3)]:
                sample = {"self": draw.tensor(shape), **targets(draw, shape), "reduction": reduction}
                sample["weight"] = draw.tensor((shape[min(len(shape) - 1, 1)],), low=0.25)
                if backward:
                    sample["gradOutput"] = draw.tensor(() if reduction else sample["target"].shape)
                    sample["totalWeight"] = draw.tensor((), low=1)
                yield sample
        if not backward or sample["self"].dim() <= 2:
            yield sample | {"out": ANY}

    return samples


def nll_row(name: str, function, shapes, large):
    def forward(self, target, weight, reduction, ignoreIndex):
        loss, total = function(self, target.long(), weight, reduction, ignoreIndex)
        return loss, total if reduction else torch.zeros(())

    def backward(gradOutput, self, target, weight, reduction, ignoreIndex, totalWeight):
        gradient = aten.nll_loss2d_backward if self.dim() == 4 else aten.nll_loss_backward
        return gradient(gradOutput, self, target.long(), weight, reduction, ignoreIndex, totalWeight)

    beyond = torch.full(shapes[0][:1] + shapes[0][2:], 77)
    errors = [
        refusal(("target", "got 77", f"[0, {shapes[0][1]})"), VECTOR_FAULT, target=beyond),
        refusal("target", target=torch.ones(1000).long()),
        refusal("weight", weight=torch.ones(1000)),
        refusal("reduction", reduction=3),
    ]
    row(name, samples=nll_samples(shapes, large), reference=forward, magnitude=OF_ABSOLUTES, errors=errors)
    row(f"{name}Backward", samples=nll_samples(shapes, large, backward=True), reference=backward, errors=errors)


nll_row("NLLLoss", aten.nll_loss_forward, MATRICES, (9000, 5))
nll_row("NLLLoss2d", aten.nll_loss2d_forward, IMAGES, (3, 4, 55, 57))


def entropy_options(draw: Draw):
    for shape in [(5, 7), (70, 33), (3, 1100), (1, 1), (0, 4), *[(150, 870)] * draw.large]:
        weight = draw.tensor(shape[1:], F32, low=0.25) if draw.random.random() < 0.5 else None
        options = {
            "reductionOptional": draw.random.choice(REDUCTIONS),
            "labelSmoothing": draw.random.choice((0, 0.125)),
        }
        yield shape, targets(draw, shape) | options | {"weightOptional": weight, "lseSquareScaleForZloss": 0.0}


def entropy_samples(draw: Draw):
    for shape, options in entropy_options(draw):
        unused = {name: draw.tensor((0,)) for name in ("zlossOut", "lseForZlossOut")}
        yield {"input": draw.tensor(shape), **options, "returnZloss": False, **unused}


def entropy_of(scores, target, weightOptional, reductionOptional, ignoreIndex, labelSmoothing, **_):
    options = {"ignore_index": ignoreIndex, "reduction": reductionOptional, "label_smoothing": labelSmoothing}
    return F.cross_entropy(scores, target.long(), weightOptional, **options)


def cross_entropy(input, **options):
    return entropy_of(input, **options), input.log_softmax(1)


def entropy_sizes(input, **options):
    """The logarithm of a sum near 1 keeps the sum's absolute error, as do scores that are all alike."""
    return entropy_of(input, **options) + entropy_of(torch.zeros_like(input), **options), torch.ones_like(input)


ENTROPY_ERRORS = [
    refusal(("target", "got 7", "position 3"), VECTOR_FAULT, target=torch.tensor([0, 1, 0, 7, 0])),
    refusal("reductionOptional", TILING_ERROR, reductionOptional="max"),
    refusal("labelSmoothing", TILING_ERROR, labelSmoothing=1.5),
    refusal("weightOptional", TILING_ERROR, weightOptional=torch.ones(3)),
]

row(
    "CrossEntropyLoss", samples=entropy_samples, reference=cross_entropy, magnitude=entropy_sizes, errors=ENTROPY_ERRORS
)


def entropy_grad_samples(draw: Draw):
    for shape, options in entropy_options(draw):
        grad = draw.tensor(shape[:1] if options["reductionOptional"] == "none" else ())
        unused = {name: draw.tensor((0,)) for name in ("gradZlossOptional", "lseForZlossOptional")}
        yield {"gradLoss": grad, "logProb": draw.tensor(shape).log_softmax(1), **options, **unused}


def label_gradients(gradLoss, logProb, target, weightOptional, reductionOptional, ignoreIndex, labelSmoothing, **_):
    """The gradient of the loss in the log-probabilities."""
    weight = torch.ones(logProb.shape[1]) if weightOptional is None else weightOptional
    counts = (target != ignoreIndex)[:, None]
    own = F.one_hot(target * counts[:, 0], len(weight)) * weight * counts
    labels = own * (1 - labelSmoothing) + weight * labelSmoothing / len(weight)
    return -torch.where(counts, labels * gradLoss.reshape(-1, 1) / (own.sum() if reductionOptional == "mean" else 1), 0)


def entropy_grad(sign: int):
    def function(logProb, **inputs):
        labels = label_gradients(logProb=logProb, **inputs)
        return labels + sign * logProb.exp() * labels.sum(1, True)

    return function


row(
    "CrossEntropyLossGrad",
    samples=entropy_grad_samples,
    reference=entropy_grad(-1),
    magnitude=entropy_grad(1),
    errors=ENTROPY_ERRORS,
)


def multilabel_samples(draw: Draw):
    for shape in MATRICES:
        target = draw.tensor(shape, draw.choose("target"), low=-1, high=shape[-1] - 1)
        yield {"self": draw.tensor(shape), "target": target, "reduction": draw.random.randrange(3)}


def multilabel_margin(self, target, reduction):
    losses, marks = aten.multilabel_margin_loss_forward(self, target.long(), NONE)
    return reduced(losses, reduction), marks


row(
    "MultilabelMarginLoss",
    samples=multilabel_samples,
    reference=multilabel_margin,
    errors=[
        refusal(("target", "got 7"), AICPU_FAULT, target=torch.full((5, 7), 7)),
        refusal("class", self=torch.ones(5, 0)),
    ],
)


def ctc_problems(draw: Draw):
    """The last sequence of a batch has too few steps for its labels."""
    for steps, batch, classes, most in ((9, 3, 5, 3), (40, 4, 11, 17), (2, 1, 2, 1)):
        dtype = draw.choose("targets", lambda dtype, classes=classes: dtype != torch.bool or classes == 2)
        labels = [most, *(draw.random.randint(0, most) for _ in range(batch - 2)), most][:batch]
        lengths = [steps, *(draw.random.randint(steps - 2, steps) for _ in range(batch - 2)), 1][:batch]
        blank = 0 if classes == 2 else draw.random.choice((0, classes - 1))
        shape = (batch, most) if draw.random.random() < 0.5 else (sum(labels),)
        target = (draw.tensor(shape, torch.int64, low=0, high=classes - 2) + (blank == 0)).to(dtype)
        log_probs = draw.tensor((steps, batch, classes)).double().log_softmax(2).to(draw.dtype)
        sample = {"logProbs": log_probs, "targets": target, "inputLengths": lengths, "blank": blank}
        yield sample | {"zeroInfinity": draw.random.random() < 0.5}, labels


def ctc(chip, log_probs, target, lengths, labels, blank, zero_infinity):
    losses, alpha = aten._ctc_loss(log_probs, target.long(), lengths, labels, blank, zero_infinity)
    width = 2 * max(labels) + 1
    padded = torch.full((*alpha.shape[:2], width if chip == "950" else (width + 7) // 8 * 8), -math.inf).to(alpha)
    for index, (steps, count) in enumerate(zip(lengths, labels, strict=True)):  # PyTorch leaves the rest unset.
        padded[index, :steps, : 2 * count + 1] = alpha[index, :steps, : 2 * count + 1]
    return losses, padded


def ctc_loss(context, **inputs):
    losses, alpha = ctc(context.chip, *inputs.values())
    return torch.where(losses.isinf() & inputs["zeroInfinity"], 0, losses), alpha


def ctc_errors(lengths: str):
    return [
        refusal("blank", blank=5),
        refusal("inputLengths", inputLengths=[9, 10, 1]),
        refusal("targetLengths", **{lengths: [3, 99, 3]}),
        refusal(("targets", "got 5"), AICPU_FAULT, targets=torch.full((3, 3), 5)),
    ]


row(
    "CtcLoss",
    samples=lambda draw: (sample | {"targetlengths": labels} for sample, labels in ctc_problems(draw)),
    reference=ctc_loss,
    magnitude=lambda context, **inputs: [1 + result.abs() for result in ctc_loss(context, **inputs)],
    errors=ctc_errors("targetlengths"),
)


def ctc_backward_samples(draw: Draw):
    for sample, labels in ctc_problems(draw):
        log_probs, target, lengths, blank, zero_infinity = sample.values()
        results = ctc(draw.chip, log_probs.double(), target, lengths, labels, blank, zero_infinity)
        losses, alpha = (result.to(draw.dtype) for result in results)
        sample |= {"gradOut": draw.tensor(losses.shape), "targetLengths": labels}
        yield sample | {"negLogLikelihood": losses, "logAlpha": alpha}


def ctc_backward(grad, log_probs, target, lengths, labels, losses, alpha, blank, zero_infinity):
    alpha = alpha[..., : 2 * max(labels) + 1].contiguous()
    arguments = log_probs.contiguous(), target.long().contiguous(), lengths, labels, losses, alpha, blank, zero_infinity
    return aten._ctc_loss_backward(grad, *arguments)


row(
    "CtcLossBackward",
    samples=ctc_backward_samples,
    reference=ctc_backward,
    # The exponential magnifies the rounding of log-probabilities as large as the loss.
    magnitude=lambda gradOut, negLogLikelihood: (gradOut * (1 + negLogLikelihood))[:, None],
    lead="logProbs",
    errors=ctc_errors("targetLengths"),
)

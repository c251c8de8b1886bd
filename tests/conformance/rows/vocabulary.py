"""The cross entropy of a linear layer over one device's part of the vocabulary."""

import numpy as np
import torch

from tests.conformance import Draw, refusal, row
from tests.conformance.movement import VECTOR_FAULT, bad

NULL = 161001


def eighths(draw: Draw, *shape: int, dtype=None) -> torch.Tensor:
    """Their products add exactly in fp32, so the logits round as the reference's do."""
    return (draw.tensor(shape, torch.int32, -12, 12) / 8).to(dtype or draw.dtype)


def packed(flags: torch.Tensor) -> torch.Tensor:
    padded = np.pad(flags.numpy(), (0, -len(flags) % 8), constant_values=True)
    return torch.from_numpy(np.packbits(padded, bitorder="little"))


def statistics_samples(draw: Draw):
    sizes = [(13, 40, 70), (16, 1, 3), (5, 0, 9), (0, 4, 6)]
    for index, (tokens, features, words) in enumerate(2 * sizes):
        target = draw.tensor((tokens,), draw.choose("target"), -1, words + 12)
        sample = {"input": eighths(draw, tokens, features), "weight": eighths(draw, words, features), "target": target}
        sample |= {"vocabStartIndex": 5, "vocabEndIndex": 5 + words - index % 2, "maskedTargetOut": target.dtype}
        sample |= {f"{name}LocalOut": torch.float32 for name in ("logitsMax", "sumExpLogits", "predictedLogits")}
        yield sample | {"vocabParallelLogitsOutOptional": draw.dtype if index < len(sizes) else None}


def statistics(input, weight, target, vocabStartIndex, vocabEndIndex, context):
    logits = (input @ weight.T).to(context.dtype).double()
    highest = logits.amax(1)
    shifted = logits - highest[:, None]
    foreign = (target < vocabStartIndex) | (target >= vocabEndIndex)
    words = (target - vocabStartIndex).masked_fill(foreign, 0)
    predicted = shifted.gather(1, words.long()[:, None])[:, 0].masked_fill(foreign, 0)
    kept = logits if context.sample["vocabParallelLogitsOutOptional"] else None
    return highest, shifted.exp().sum(1), predicted, packed(foreign), words, kept


def targets(value: int, name: str) -> dict:
    return {name: torch.full((13,), value, dtype=torch.int32)}


row(
    "FusedLinearOnlineMaxSum",
    samples=statistics_samples,
    reference=statistics,
    errors=[
        refusal(("vocabStartIndex", "got -1"), vocabStartIndex=-1),
        refusal(("vocabEndIndex", "got 4"), vocabEndIndex=4),
        refusal(("targetMaskOut", "shape"), targetMaskOut=torch.ones(13, dtype=torch.uint8)),
        refusal(
            ("target", "got 70"),
            VECTOR_FAULT,
            vocabEndIndex=99,
            **targets(75, "target"),
            **targets(0, "maskedTargetOut"),
        ),
    ],
)


def row_statistics(draw: Draw, tokens: int) -> tuple:
    return eighths(draw, tokens, dtype=torch.float32) + 2, draw.tensor((tokens,), torch.float32, 1, 50)


def loss_samples(draw: Draw):
    for tokens, words in ((13, 70), (1, 3000), (9, None), (0, 5), (3, 0)):
        sample = dict(zip(("logitsMax", "sumExpLogits"), row_statistics(draw, tokens), strict=True))
        sample |= {"predictedLogits": draw.tensor((tokens,), low=-9, high=0), "labelSmoothing": 0.0}
        if words is not None:
            name = "vocabParallelLogitsOptional"
            sample[name] = eighths(draw, tokens, words, dtype=draw.choose(name))
        yield sample


def probabilities(logits, highest, sums):
    return (logits - highest[:, None]).exp() / sums[:, None]


def loss(logitsMax, sumExpLogits, predictedLogits, vocabParallelLogitsOptional):
    logits = vocabParallelLogitsOptional
    return sumExpLogits.log() - predictedLogits, None if logits is None else probabilities(
        logits, logitsMax, sumExpLogits
    )


SMOOTHED = refusal(("labelSmoothing", "got 0.5"), labelSmoothing=0.5)
row(
    "FusedCrossEntropyLossWithMaxSum",
    samples=loss_samples,
    reference=loss,
    errors=[
        SMOOTHED,
        bad(("vocabParallelLogitsOptional", "shape"), vocabParallelLogitsOptional=(1, 70), softMaxOutOptional=(1, 70)),
        refusal("softMaxOutOptional", NULL, softMaxOutOptional=None),
    ],
)


def gradient_samples(draw: Draw):
    for index, (tokens, features, words) in enumerate([(13, 9, 70), (13, 40, 130), (8, 1, 128), (3, 5, 2), (0, 4, 6)]):
        foreign = draw.tensor((tokens,), torch.bool)
        sample = {
            "grad": draw.tensor((tokens,), torch.float32),
            "input": eighths(draw, tokens, features),
            "weight": eighths(draw, words, features),
            "targetMask": foreign if index >= 2 else packed(foreign),
            "maskedTarget": draw.tensor((tokens,), draw.choose("maskedTarget"), 0, words - 1),
            "labelSmoothing": 0.0,
        }
        if words >= 128:
            yield sample | {"softmaxOptional": draw.tensor((tokens, words), torch.float32, 0, 1)}
        else:
            highest, sums = row_statistics(draw, tokens)
            yield sample | {"logitsMaxOptional": highest + 5, "sumExpLogitsOptional": sums}


def slopes(grad, input, weight, targetMask, maskedTarget, _, highest, sums, softmax):
    if targetMask.dtype == torch.uint8:
        targetMask = torch.from_numpy(np.unpackbits(targetMask.numpy(), count=len(grad), bitorder="little")) != 0
    chances = probabilities(input @ weight.T, highest, sums) if softmax is None else softmax
    hits = (maskedTarget[:, None] == torch.arange(len(weight))) & ~targetMask[:, None]
    return (chances - hits.double()) * grad[:, None]


def gradients(grad, input, weight, mask, words, smoothing, highest, sums, softmax):
    terms = slopes(grad, input, weight, mask, words, smoothing, highest, sums, softmax)
    return terms @ weight, terms.T @ input


def gradient_magnitudes(
    grad, input, weight, targetMask, maskedTarget, logitsMaxOptional, sumExpLogitsOptional, softmaxOptional, context
):
    """The logits' gradient is rounded to halves for the products, which moves each term by half an ulp."""
    saved = (logitsMaxOptional, sumExpLogitsOptional, softmaxOptional)
    half = torch.finfo(context.dtype)
    terms = slopes(grad, input, weight, targetMask, maskedTarget, 0, *saved).abs().clamp(min=half.tiny)
    terms *= 1 + half.eps / (8 * torch.finfo(torch.float32).eps)
    return terms @ weight.abs(), terms.T @ input.abs()


row(
    "FusedLinearCrossEntropyLossGrad",
    samples=gradient_samples,
    reference=gradients,
    magnitude=gradient_magnitudes,
    lead="input",
    errors=[
        SMOOTHED,
        refusal("logitsMaxOptional", NULL, logitsMaxOptional=None),
        bad(("weight", "128"), softmaxOptional=(13, 70)),
        refusal(("targetMask", "13 rows"), targetMask=torch.ones(1, dtype=torch.uint8)),
        refusal(
            ("maskedTarget", "got 70"),
            VECTOR_FAULT,
            targetMask=torch.zeros(2, dtype=torch.uint8),
            **targets(70, "maskedTarget"),
        ),
    ],
)

import torch

from tests.conformance import Draw
from tests.conformance.hard_data import DEPTH, positive, sums
from tests.conformance.rows.pointwise_losses import MEAN, SUM


def pairs(**further):
    """Of probabilities, which every loss takes."""
    return lambda draw: [{"self": positive(draw, DEPTH) / 2, "target": positive(draw, DEPTH) / 4, **further}]


sums("L1Loss MseLoss MseLossOut SoftMarginLoss", deep=pairs(reduction=MEAN))
sums("SmoothL1Loss", deep=pairs(reduction=SUM, beta=0.75))
sums("KlDiv", deep=pairs(reduction=SUM, logTarget=False))
sums("BinaryCrossEntropy", deep=pairs(reduction=MEAN), terms="weight")
sums("BinaryCrossEntropyWithLogits", deep=pairs(reduction=MEAN))


def picks(*shape: int):
    def samples(draw: Draw):
        target = torch.zeros(shape[:1] + shape[2:], dtype=torch.int32)
        sample = {"self": positive(draw, *shape), "target": target, "weight": positive(draw, 1)}
        yield sample | {"reduction": MEAN, "ignoreIndex": -100}

    return samples


sums("NLLLoss", deep=picks(DEPTH, 1))
sums("NLLLoss2d", deep=picks(1, 1, 2500, DEPTH // 2500))


def entropy_options(rows: int) -> dict:
    options = {"reductionOptional": "mean", "ignoreIndex": -100, "labelSmoothing": 0.125, "lseSquareScaleForZloss": 0.0}
    return {"target": torch.zeros(rows, dtype=torch.int64), **options}


def entropies(draw: Draw):
    for shape in ((1, DEPTH), (DEPTH // 2, 2)):
        unused = {name: torch.empty(0) for name in ("zlossOut", "lseForZlossOut")}
        yield {"input": positive(draw, *shape), "returnZloss": False, **entropy_options(shape[0]), **unused}


def entropy_gradients(draw: Draw):
    sample = {"gradLoss": torch.ones(()), "logProb": positive(draw, 1, DEPTH).log_softmax(1)}
    yield sample | entropy_options(1) | {"weightOptional": positive(draw, DEPTH)}


def margins(draw: Draw):
    target = torch.full((1, DEPTH), -1)
    target[0, 0] = 0
    yield {"self": positive(draw, 1, DEPTH), "target": target, "reduction": SUM}


sums("CrossEntropyLoss", deep=entropies)
sums("CrossEntropyLossGrad", deep=entropy_gradients, terms="gradLoss", weighted=True)
sums("MultilabelMarginLoss", deep=margins)
sums("CtcLoss CtcLossBackward", deep="They are recurrences, which rescale at every step.", terms="")
sums("CIoU", deep="It has three terms.", terms="")
sums("FusedLinearCrossEntropyLossGrad", deep="Its sums are those of Matmul, in 64 parts at most.", terms="")

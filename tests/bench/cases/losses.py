import torch
import torch.nn.functional as F

from tests.bench import MEGA, BenchDraw, case

aten = torch.ops.aten
MEAN = 1


def classes(draw: BenchDraw, shape):
    return draw.tensor(shape[:1] + shape[2:], torch.int64, low=0, high=shape[1] - 1)


def next_tokens(draw: BenchDraw):
    shape = (draw.size(256), 32000)
    sample = {"input": draw.tensor(shape), "target": classes(draw, shape), "reductionOptional": "mean"}
    sample |= {"ignoreIndex": -100, "labelSmoothing": 0.0, "lseSquareScaleForZloss": 0.0, "returnZloss": False}
    return sample | {name: draw.tensor((0,)) for name in ("zlossOut", "lseForZlossOut")}


def cross_entropy(input, target, logProbOut):
    F.nll_loss(aten._log_softmax.out(input, 1, False, out=logProbOut), target)


def labelled(*shape):
    def sample(draw: BenchDraw):
        scores = draw.tensor((draw.size(shape[0]), *shape[1:]))
        sample = {"self": scores, "target": classes(draw, scores.shape), "weight": draw.tensor(shape[1:2], low=0.5)}
        return sample | {"reduction": MEAN, "ignoreIndex": -100}

    return sample


def nll_loss(self, target, weight):
    F.nll_loss(self, target, weight)


def pairs(low=None, high=None, **further):
    def sample(draw: BenchDraw):
        shape = (draw.size(2 * MEGA),)
        return {"self": draw.tensor(shape), "target": draw.tensor(shape, None, low, high), "reduction": MEAN, **further}

    return sample


def utterances(draw: BenchDraw):
    steps, batch, labels = draw.size(400), 16, 80
    log_probs = draw.tensor((steps, batch, 32)).log_softmax(2)
    sample = {"logProbs": log_probs, "targets": draw.tensor((batch, labels), torch.int64, low=1, high=31)}
    return sample | {
        "inputLengths": [steps] * batch,
        "targetlengths": [labels] * batch,
        "blank": 0,
        "zeroInfinity": False,
    }


case("CrossEntropyLoss", "Llama", next_tokens, peer=cross_entropy, dtypes=("f32", "f16", "bf16"))
case("NLLLoss", "ImageNet", labelled(256, 1000), peer=nll_loss, dtypes=("f32",))
case("NLLLoss2d", "U-Net", labelled(4, 21, 128, 128), peer=nll_loss, dtypes=("f32",))
case("MseLoss", "diffusion", pairs(), peer=lambda self, target: F.mse_loss(self, target))
case(
    "BinaryCrossEntropyWithLogits",
    "masks",
    pairs(0, 1),
    peer=lambda self, target: F.binary_cross_entropy_with_logits(self, target),
)
case(
    "CtcLoss", "wav2vec", utterances, peer=lambda **inputs: aten._ctc_loss(*list(inputs.values())[:6]), dtypes=("f32",)
)

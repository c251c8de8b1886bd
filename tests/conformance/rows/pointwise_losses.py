import torch
import torch.nn.functional as F

from tests.conformance import Draw, refusal, row

NONE, MEAN, SUM, BATCH_MEAN = range(4)
CHANCES = {"low": 0.02, "high": 0.98}
ANY_REDUCTION = ("SoftMarginLoss", "KlDivBackward", "KlDivTargetBackward")


def divisor(terms, reduction: int):
    return {MEAN: terms.numel(), BATCH_MEAN: len(terms) if terms.dim() else 1}.get(reduction, 1)


def reduced(terms, reduction: int):
    return terms if reduction == NONE else terms.sum() if reduction == SUM else terms.sum() / divisor(terms, reduction)


def narrowed(draw: Draw, shape):
    """A shape that broadcasts to the given one."""
    return tuple(1 if draw.random.random() < 0.3 else size for size in shape[draw.random.randint(0, len(shape)) :])


class Loss:
    """`terms(x, y, **options)` is PyTorch's unreduced loss, which autograd differentiates.

    `size`, with the same arguments, bounds the intermediate values of a term and of its derivatives.
    """

    def __init__(self, terms, size=None, x=None, y=None, broadcasts=True, options=None, weights=(), reductions=3):
        self.terms, self.size, self.ranges = terms, size, (x or {}, y or {})
        self.broadcasts, self.options, self.weights, self.reductions = broadcasts, options or {}, weights, reductions

    def samples(self, draw: Draw, grad=None, rename=None):
        for shape in draw.shapes():
            other = narrowed(draw, shape) if self.broadcasts and draw.random.random() < 0.3 else shape
            reduction = draw.random.randrange(self.reductions)
            sample = {"self": draw.tensor(shape, **self.ranges[0]), "target": draw.tensor(other, **self.ranges[1])}
            sample |= {name: draw.random.choice(values) for name, values in self.options.items()}
            for name in self.weights:
                if draw.random.random() < 0.6:
                    sample[(rename or {}).get(name, name)] = draw.tensor(narrowed(draw, shape), low=0.25)
            if grad:
                sample[grad] = draw.tensor(shape if reduction == NONE else ())
            yield sample | {"reduction": reduction}

    def forward(self, name: str, errors=(), samples=None, reduce=reduced):
        def evaluate(function):
            def call(self, target, reduction, **options):
                return reduce(function(*torch.broadcast_tensors(self, target), *options.values()), reduction)

            return call

        row(
            name,
            samples=samples or self.samples,
            reference=evaluate(self.terms),
            magnitude=evaluate(self.size or (lambda *arguments: self.terms(*arguments) / 4)),
            errors=[
                *[refusal("reduction", reduction=self.reductions)] * (name not in ANY_REDUCTION),
                refusal("target", target=torch.ones(1000)),
                *errors,
            ],
        )

    def backward(self, name: str, grad="gradOutput", of=0, errors=(), rename=None):
        def reference(**inputs):
            incoming, x, y, reduction = (inputs.pop(key) for key in (grad, "self", "target", "reduction"))
            pair = [x.clone(), y.clone()]
            pair[of].requires_grad_()
            with torch.enable_grad():
                loss = reduced(self.terms(*torch.broadcast_tensors(*pair), *inputs.values()), reduction)
            return torch.autograd.grad(loss, pair[of], incoming.reshape(loss.shape))[0]

        def magnitude(**inputs):
            incoming, x, y, reduction = (inputs.pop(key) for key in (grad, "self", "target", "reduction"))
            sizes = self.size(*torch.broadcast_tensors(x, y), *inputs.values())
            return (sizes * incoming.abs() / divisor(sizes, reduction)).sum_to_size((x, y)[of].shape)

        row(
            name,
            samples=lambda draw: self.samples(draw, grad, rename),
            reference=reference,
            magnitude=magnitude if self.size else None,
            errors=[
                *[refusal("reduction", reduction=-1)] * (name not in ANY_REDUCTION),
                refusal(grad, **{grad: torch.ones(1000)}),
                *errors,
            ],
        )


def l1_samples(draw: Draw):
    for sample in l1.samples(draw):
        yield sample | ({"reduction": SUM} if draw.dtype == torch.int64 and sample["reduction"] == MEAN else {})
    target = draw.tensor((9,), draw.choose("target", lambda dtype: not dtype.is_floating_point), 0, 5)
    yield {"self": draw.tensor((9,), low=0, high=5), "target": target, "reduction": SUM, "out": draw.dtype}


l1 = Loss(lambda x, y: (x - y * 1).abs())
l1.forward(
    "L1Loss",
    [refusal("mean", self=torch.ones(2).long(), target=torch.ones(2).long(), reduction=MEAN, out=torch.ones(()))],
    l1_samples,
)
l1.backward("L1LossBackward")


def reduced_first_dim(terms, reduction: int):
    return terms if reduction == NONE else terms.sum(0) if reduction == SUM else terms.mean(0)


mse = Loss(lambda x, y: F.mse_loss(x, y, reduction="none"))
mse.forward("MseLoss", [refusal("out", reduction=SUM, out=torch.ones(2))])
mse.forward("MseLossOut", reduce=reduced_first_dim)
mse.backward("MseLossBackward")

smooth = Loss(
    lambda x, y, beta: F.smooth_l1_loss(x, y, reduction="none", beta=beta), options={"beta": (0.0, 0.75, 3.0)}
)
smooth.forward("SmoothL1Loss", [refusal("beta", beta=-1.0)])
smooth.backward("SmoothL1LossBackward", "gradOut")

# The exponential magnifies the rounding of x * y.
margin = Loss(
    lambda x, y: -F.logsigmoid(x * y),  # F.soft_margin_loss overflows for a large x.
    lambda x, y: (1 + (x * y).abs()) * (1 + y.abs()) * torch.sigmoid(-x * y),
)
margin.forward("SoftMarginLoss")
margin.backward("SoftMarginLossBackward")


def kl_size(x, y, is_log):
    return y.exp() * (1 + x.abs() + y.abs()) if is_log else 1 + x.abs() + y.log().abs().nan_to_num(posinf=0)


def kl_samples(draw: Draw):
    yield from kl.samples(draw)
    target = torch.tensor([0, 1, -1]).to(draw.dtype)
    yield {"self": draw.tensor((3,)), "target": target, "reduction": NONE, "logTarget": False}


kl = Loss(
    lambda x, y, is_log: F.kl_div(x, y, reduction="none", log_target=is_log),
    kl_size,
    y=CHANCES,
    options={"logTarget": (False, True)},
    reductions=4,
)
kl.forward("KlDiv", samples=kl_samples)
kl.backward("KlDivBackward")
kl.backward("KlDivTargetBackward", of=1)


def certain_samples(draw: Draw):
    yield from entropy.samples(draw)
    x, y = torch.tensor([[0, 0, 1, 1], [0, 1, 0, 1]]).to(draw.dtype)
    yield {"self": x, "target": y, "reduction": NONE}


entropy = Loss(
    lambda x, y, weight: F.binary_cross_entropy(x, y, weight, reduction="none"),
    x=CHANCES,
    y=CHANCES,
    broadcasts=False,
    weights=["weight"],
)
entropy.forward("BinaryCrossEntropy", samples=certain_samples)
entropy.backward("BinaryCrossEntropyBackward", rename={"weight": "weightOptional"})


def logits_terms(x, y, weight, positive):
    return F.binary_cross_entropy_with_logits(x, y, weight, pos_weight=positive, reduction="none")


def logits_size(x, _y, weight, positive):
    return (1 + x.abs()) * (1 if weight is None else weight) * (1 if positive is None else 1 + positive) / 2


logits = Loss(logits_terms, logits_size, y=CHANCES, broadcasts=False, weights=["weightOptional", "posWeightOptional"])
logits.forward("BinaryCrossEntropyWithLogits", [refusal("posWeightOptional", posWeightOptional=torch.ones(1000))])
logits.backward("BinaryCrossEntropyWithLogitsBackward")
logits.backward("BinaryCrossEntropyWithLogitsTargetBackward", of=1)

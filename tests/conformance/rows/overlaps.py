"""How much boxes overlap."""

import math

import torch

from tests.conformance import Draw, refusal, row


def boxes(draw: Draw, count: int, centred=False) -> torch.Tensor:
    places, sizes = (draw.tensor((count, 2), torch.int32, low, 40) / 4 for low in (-8, 1))
    return torch.cat([places, sizes if centred else places + sizes], 1).to(draw.dtype)


def ratio(first, second, mode, margin=0.0):
    def area(low, high):
        return (high - low + margin).clamp(min=0).prod(-1)

    (a_low, a_high), (b_low, b_high) = first.split(2, -1), second.split(2, -1)
    shared, truth = area(a_low.maximum(b_low), a_high.minimum(b_high)), area(b_low, b_high)
    return shared / (truth if mode == "iof" else area(a_low, a_high) + truth - shared)


def iou_samples(draw: Draw):
    for index, (m, n) in enumerate([(7, 300), (9, 1), (20, 20), (1, 1), (0, 3), (33, 33)]):
        sample = {"bBoxes": boxes(draw, m), "gtBoxes": boxes(draw, n), "mode": ("iou", "iof")[index % 2]}
        yield sample | {"eps": (0.125, 0.0, 1.0)[index % 3], "aligned": m == n and m > 1}


def iou(bBoxes, gtBoxes, mode, eps, aligned):
    return ratio(bBoxes[:, None], gtBoxes[:, None] if aligned else gtBoxes, mode, eps)


WRONG_MODE = [refusal(("mode", "giou"), mode="giou"), refusal("mode", mode=None)]
row(
    "Iou",
    samples=iou_samples,
    reference=iou,
    errors=[*WRONG_MODE, refusal(("eps", "got -1"), eps=-1.0), refusal(("gtBoxes", "shape"), aligned=True)],
)


def ciou_samples(draw: Draw):
    for count, trans, mode in ((1024, True, "iou"), (2048, False, "iou"), (1024, False, "iof"), (0, True, "iou")):
        pair = {name: boxes(draw, count, trans).T for name in ("bBoxes", "gtBoxes")}
        yield pair | {"trans": trans, "isCross": False, "mode": mode}


def ciou(bBoxes, gtBoxes, trans, mode):
    a, b = (torch.cat([it[:2] - it[2:] / 2, it[:2] + it[2:] / 2]) if trans else it for it in (bBoxes, gtBoxes))
    overlap = ratio(a.T, b.T, mode)
    diagonal = (a[2:].maximum(b[2:]) - a[:2].minimum(b[:2])).square().sum(0)
    distance = ((a[:2] + a[2:] - b[:2] - b[2:]) / 2).square().sum(0)
    angle = torch.atan2(*(b[2:] - b[:2])) - torch.atan2(*(a[2:] - a[:2]))
    aspect = (2 * angle / math.pi).square()
    return (overlap - distance / diagonal - (aspect.square() / (1 - overlap + aspect)).nan_to_num(0))[None], angle[None]


row(
    "CIoU",
    samples=ciou_samples,
    reference=ciou,
    magnitude=lambda bBoxes: (torch.tensor(3.0), torch.tensor(math.pi)),
    errors=[
        *WRONG_MODE,
        refusal("isCross", isCross=True),
        refusal(
            "multiple of 1024",
            **dict.fromkeys(("bBoxes", "gtBoxes"), torch.ones(4, 9)),
            **dict.fromkeys(("overlap", "atanSub"), torch.ones(1, 9)),
        ),
    ],
)

"""Random numbers, at the sizes of initialisation, dropout and sampling."""

import torch

from tests.bench.table import MEGA, case

STREAM = {"seed": 1, "offset": 4}


def filled(name="selfRef", size=4 * MEGA, **arguments):
    return lambda draw: {name: draw.tensor((draw.size(size),)), **arguments, **STREAM}


def bounds(start, end):
    return {"from": start, "to": end}


for label, size in (("4M", 4 * MEGA), ("16k", 16384)):
    case("InplaceUniform", label, filled(size=size, **bounds(-1.0, 1.0)), peer=lambda selfRef: selfRef.uniform_(-1, 1))
    case(
        "InplaceNormal",
        label,
        filled(size=size, mean=0.0, std=1.0),
        peer=lambda selfRef: selfRef.normal_(),
        dtypes=("f32", "f16", "f64"),
    )

case(
    "InplaceRandom", "4M", filled(**bounds(0, 1000)), peer=lambda selfRef: selfRef.random_(1000), dtypes=("i64", "f32")
)
case("Bernoulli", "4M", filled("self", prob=0.3), peer=lambda out: out.bernoulli_(0.3), dtypes=("f32", "bool"))


def chances(draw):
    prob = draw.tensor((draw.size(4 * MEGA),), low=0, high=1)
    return {"self": prob, "prob": prob, **STREAM}


case("BernoulliTensor", "4M", chances, peer=lambda prob, out: out.bernoulli_(prob), dtypes=("f32",))
case("Dropout", "4M", filled("input", p=0.1, train=True), peer=lambda input: torch.dropout(input, 0.1, True))
case(
    "Randperm",
    "1M",
    lambda draw: {"n": draw.size(MEGA), **STREAM},
    peer=lambda n, out: torch.randperm(n, out=out),
    dtypes=("i64",),
)


def weighted(rows, categories, **arguments):
    return lambda draw: {"self": draw.tensor((rows, draw.size(categories)), low=0), **arguments, **STREAM}


for label, sample in (
    ("1 of 8x128k", weighted(8, 128256, numsamples=1, replacement=False)),
    ("64 of 256x1000", weighted(256, 1000, numsamples=64, replacement=False)),
    ("256k of 1x1000", weighted(1, 1000, numsamples=1 << 18, replacement=True)),
):
    case("Multinomial", label, sample, dtypes=("f32",))

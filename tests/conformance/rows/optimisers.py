"""PyTorch's fused optimisers are the oracle wherever it has the same one."""

import torch

from tests.conformance import PARAM_NULLPTR, Draw, refusal, row

# Values that fp32 holds.
ADAM = {"lr": 2**-4, "beta1": 0.875, "beta2": 1 - 2**-10, "weightDecay": 2**-3, "eps": 2**-20}


def coin(draw: Draw) -> bool:
    return draw.random.random() < 0.5


def state(draw: Draw, shape, names) -> dict:
    """The weight, the gradient, the first moment, and then those that are not negative."""
    return {name: draw.tensor(shape, low=None if index < 3 else 0.01) for index, name in enumerate(names)}


def settings(dtype, **values) -> dict:
    return {name: torch.tensor([value], dtype=dtype) for name, value in values.items()}


def magnitudes(results, weight, first, grad):
    """The first moment may cancel, and so may the weight's update, which is at most about the size of that."""
    moment = first.abs() + grad.abs()
    return (weight.abs() + (results[0] - weight).abs() + moment / results[2].sqrt(), moment, *results[2:])


def adam_samples(draw: Draw):
    for shape in draw.shapes():
        scalars = settings(
            torch.float32, beta1Power=0.7, beta2Power=0.99, lr=0.05, beta1=0.9, beta2=0.999, epsilon=1e-6
        )
        yield {
            **state(draw, shape, ("varRef", "grad", "m", "v")),
            **scalars,
            "useLocking": False,
            "useNesterov": coin(draw),
        }


def adam(varRef, m, v, beta1Power, beta2Power, lr, beta1, beta2, epsilon, grad, useNesterov):
    beta1, beta2 = beta1.item(), beta2.item()
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2
    direction = beta1 * m + (1 - beta1) * grad if useNesterov else m
    return (
        varRef - (lr * (1 - beta2Power).sqrt() / (1 - beta1Power)).item() * direction / (v.sqrt() + epsilon.item()),
        m,
        v,
    )


def adam_w_samples(draw: Draw):
    for index, shape in enumerate(draw.shapes()):
        amsgrad = index % 2 == 1
        scalars = settings(draw.dtype, beta1Power=0.7, beta2Power=0.9, **ADAM | {"beta2": 0.98, "eps": 1e-4})
        tensors = state(draw, shape, ("varRef", "grad", "mRef", "vRef", "maxGradNormOptional")[: 4 + amsgrad])
        yield {**tensors, **scalars, "amsgrad": amsgrad, "maximize": coin(draw)}


def adam_w(varRef, mRef, vRef, grad, maxGradNormOptional, amsgrad, maximize, **scalars):
    power1, power2, lr, decay, beta1, beta2, eps = (value.item() for value in scalars.values())
    m, v = beta1 * mRef + (1 - beta1) * (-grad if maximize else grad), beta2 * vRef + (1 - beta2) * grad**2
    v = torch.maximum(v, maxGradNormOptional) if amsgrad else v
    return varRef * (1 - lr * decay) - lr * m / (1 - power1 * beta1) / ((v / (1 - power2 * beta2)).sqrt() + eps), m, v


def counted_samples(draw: Draw):
    for index, shape in enumerate(draw.shapes()):
        amsgrad = index % 2 == 1
        tensors = state(draw, shape, ("varRef", "grad", "mRef", "vRef", "maxGradNormOptionalRef")[: 4 + amsgrad])
        step = torch.tensor([draw.random.choice((0, 1, 7, 5000))], dtype=draw.choose("step"))
        sample = {**tensors, "step": step, **ADAM, "amsgrad": amsgrad, "maximize": coin(draw)}
        yield sample
        if index < 2:
            name = "maxGradNormOptionalRef" if amsgrad else "grad"
            yield sample | {name: sample[name].to(draw.choose(name, lambda dtype: dtype != draw.dtype))}
            yield sample | {"mRef": sample["mRef"].to(draw.choose("mRef", lambda dtype: dtype != draw.dtype))}
            yield sample | {"mRef": torch.full_like(sample["mRef"], torch.inf), "beta1": 0.25}


def copies(tensors):
    return [tensor.contiguous().clone() for tensor in tensors or []]


def fused_adam_w(paramsRef, grads, expAvgsRef, expAvgSqsRef, maxExpAvgSqsRef, stateSteps, **options):
    """The steps are those taken so far, one fewer than PyTorch's."""
    scale, found = options.pop("gradScaleOptional", None), options.pop("foundInfOptional", None)
    weights, first, second, largest = map(copies, (paramsRef, expAvgsRef, expAvgSqsRef, maxExpAvgSqsRef))
    if found is None or found.item() != 1:
        grads = copies(grad / (1 if scale is None else scale.item()) for grad in grads)
        steps = [step.float().reshape(()) + 1 for step in stateSteps]
        options["weight_decay"] = options.pop("weightDecay")
        step = options.pop("step", torch._fused_adamw_)
        step(weights, grads, first, second, largest, steps, **options)
    return weights, first, second, largest or None


def fused_adam_w_terms(**inputs):
    results = fused_adam_w(**inputs)
    columns = (zip(*results[:3], strict=True), inputs["paramsRef"], inputs["expAvgsRef"], inputs["grads"])
    return (*map(list, zip(*map(magnitudes, *columns), strict=True)), results[3])


def fused_adam(gradsRef, **inputs):
    weights, *moments = fused_adam_w(grads=gradsRef, step=torch._fused_adam_, **inputs)
    scale, found = inputs["gradScaleOptional"], inputs["foundInfOptional"]
    unscales = scale is not None and (found is None or found.item() != 1)
    return weights, [grad / scale.item() if unscales else grad for grad in gradsRef], *moments


def fused_adam_terms(gradsRef, **inputs):
    grads = [grad.abs() + weight.abs() for grad, weight in zip(gradsRef, inputs["paramsRef"], strict=True)]
    weights, *moments = fused_adam_w_terms(grads=grads, **inputs)
    return weights, gradsRef, *moments


def on_one(function):
    def reference(varRef, mRef, vRef, maxGradNormOptionalRef, grad, step, **options):
        largest = None if maxGradNormOptionalRef is None else [maxGradNormOptionalRef]
        lists = {"paramsRef": [varRef], "grads": [grad], "expAvgsRef": [mRef], "expAvgSqsRef": [vRef]}
        return [
            result and result[0] for result in function(**lists, maxExpAvgSqsRef=largest, stateSteps=[step], **options)
        ]

    return reference


def lists_of(draw: Draw, names, is_first: bool) -> dict:
    members = [state(draw, shape, names) for shape in draw.shapes()[: None if is_first else 3]]
    return {name: [member[name] for member in members] for name in names}


def fused_samples(draw: Draw):
    for index, (scale, found) in enumerate(((None, None), (4.0, 0.0), (None, 1.0), (2.0, None))):
        amsgrad = index % 2 == 1
        lists = lists_of(
            draw, ("paramsRef", "grads", "expAvgsRef", "expAvgSqsRef", "maxExpAvgSqsRef")[: 4 + amsgrad], index == 0
        )
        dtype = draw.choose("stateSteps")
        steps = [torch.tensor([draw.random.randint(0, 50)], dtype=dtype) for _ in lists["grads"]]
        given = {"gradScaleOptional": scale, "foundInfOptional": found}
        scalars = settings(torch.float32, **{name: value for name, value in given.items() if value is not None})
        yield {**lists, "stateSteps": steps, **scalars, **ADAM, "amsgrad": amsgrad, "maximize": coin(draw)}


def fused_adam_samples(draw: Draw):
    for sample in fused_samples(draw):
        yield {"gradsRef" if name == "grads" else name: value for name, value in sample.items()}
    yield {"gradsRef": sample.pop("grads"), **sample, **settings(torch.float32, foundInfOptional=1.0)}


def sgd_samples(draw: Draw):
    for index in range(6):
        has_momentum = index != 1
        sample = lists_of(
            draw, ("paramsRef", "gradsRef", "momentumBufferListOptionalRef")[: 2 + has_momentum], index == 0
        )
        if index % 3 == 0:
            sample |= settings(draw.choose("gradScaleOptional"), gradScaleOptional=1.5)
        sample |= {name: draw.random.choice((0.0, 0.125)) for name in ("weightDecay", "dampening")}
        sample |= {"momentum": 0.875 * has_momentum, "lr": 0.25, "isFirstStep": index == 2}
        yield {**sample, "nesterov": has_momentum and not sample["dampening"] and coin(draw), "maximize": coin(draw)}


def sgd(paramsRef, gradsRef, momentumBufferListOptionalRef, gradScaleOptional, weightDecay, isFirstStep, **options):
    weights, buffers = copies(paramsRef), copies(momentumBufferListOptionalRef)
    grads = copies(grad / (1 if gradScaleOptional is None else gradScaleOptional.item()) for grad in gradsRef)
    torch._fused_sgd_(weights, copies(grads), buffers, weight_decay=weightDecay, is_first_step=isFirstStep, **options)
    return weights, grads, buffers or None


def sgd_terms(paramsRef, gradsRef, momentumBufferListOptionalRef):
    buffers = momentumBufferListOptionalRef
    sums = [sum(map(torch.abs, members)) for members in zip(paramsRef, gradsRef, buffers or gradsRef, strict=True)]
    return sums, gradsRef, buffers and sums


def adam_errors(*names):
    return [refusal(name, **{name: torch.ones(9, 9, 9)}) for name in names]


row(
    "ApplyAdam",
    samples=adam_samples,
    reference=adam,
    magnitude=lambda useLocking, **given: magnitudes(adam(**given), given["varRef"], given["m"], given["grad"]),
    errors=adam_errors("m", "grad", "lr"),
)
row(
    "ApplyAdamW",
    samples=adam_w_samples,
    reference=adam_w,
    magnitude=lambda **given: magnitudes(adam_w(**given), given["varRef"], given["mRef"], given["grad"]),
    errors=[
        *adam_errors("vRef", "eps"),
        refusal("lr", lr=torch.ones(1).half()),
        refusal("maxGradNormOptional", PARAM_NULLPTR, amsgrad=True),
    ],
)
row(
    "ApplyAdamWV2",
    samples=counted_samples,
    reference=on_one(fused_adam_w),
    magnitude=on_one(fused_adam_w_terms),
    errors=[*adam_errors("mRef", "grad", "step"), refusal("maxGradNormOptionalRef", PARAM_NULLPTR, amsgrad=True)],
)
row(
    "FusedAdamw",
    samples=fused_samples,
    reference=fused_adam_w,
    magnitude=fused_adam_w_terms,
    errors=[
        refusal("grads", grads=[torch.ones(3)]),
        refusal("stateSteps", stateSteps=[torch.ones(1)]),
        refusal("maxExpAvgSqsRef", PARAM_NULLPTR, amsgrad=True),
    ],
)
row(
    "FusedAdam",
    samples=fused_adam_samples,
    reference=fused_adam,
    magnitude=fused_adam_terms,
    errors=[refusal("gradsRef", gradsRef=[torch.ones(3)]), refusal("maxExpAvgSqsRef", PARAM_NULLPTR, amsgrad=True)],
)
row(
    "FusedSgd",
    samples=sgd_samples,
    reference=sgd,
    magnitude=sgd_terms,
    errors=[refusal("gradsRef", gradsRef=[torch.ones(3)]), refusal("lr", lr=-1.0), refusal("momentum", momentum=-0.5)],
)

"""LSTM and GRU, as plain loops over PyTorch's documented equations. Autograd gives the gradients."""

import itertools

import torch

from tests.conformance import PARAM_NULLPTR, Draw, refusal, row

TRACES = {"LSTM": ("i", "g", "f", "o", "h", "c", "tanhc"), "GRU": ("r", "z", "n", "hn", "h")}
GATES = {"LSTM": 4, "GRU": 3}
SLOPES = {torch.sigmoid: lambda y: y * (1 - y), torch.tanh: lambda y: 1 - y * y, torch.positive: torch.ones_like}
PACKED_GRU = refusal("batchSizes must be null", input=torch.ones(12, 5), batchSizes=torch.tensor([3, 3, 2, 1]))


def through(function, x, saved):
    """function(x). A gradient starts from the rounded value that the forward call saved, and the slope there."""
    return function(x) if saved is None else saved + SLOPES[function](saved) * (x - x.detach())


def cell(kind, of_input, of_hidden, h, c, saved, sign=-1):
    """Every value of one step, by name. With a sign of 1, the gradients of absolute values never cancel."""
    values = {}

    def keep(name, function, x):
        values[name] = through(function, x, saved.get(name))
        return values[name]

    if kind == "LSTM":
        functions = (torch.sigmoid, torch.sigmoid, torch.tanh, torch.sigmoid)
        i, f, g, o = map(keep, "ifgo", functions, (of_input + of_hidden).tensor_split(4, -1))
        keep("h", torch.positive, o * keep("tanhc", torch.tanh, keep("c", torch.positive, f * c + i * g)))
    else:
        (xr, xz, xn), (hr, hz, hn) = of_input.tensor_split(3, -1), of_hidden.tensor_split(3, -1)
        r, z = keep("r", torch.sigmoid, xr + hr), keep("z", torch.sigmoid, xz + hz)
        n = keep("n", torch.tanh, xn + r * keep("hn", torch.positive, hn))
        keep("h", torch.positive, (1 - z).detach() * n + z * h + sign * (z - z.detach()) * n.detach())
    return values


def one_pass(kind, x, weights, state, order, sizes, saved, sign):
    outputs, traces = {}, {}
    for t in order:
        active = (torch.arange(x.shape[1]) < sizes[t])[:, None]
        of_input = torch.nn.functional.linear(x[t], *weights[::2])
        of_hidden = torch.nn.functional.linear(state["h"], *weights[1::2])
        known = {name: values[t] for name, values in saved.items()}
        new = cell(kind, of_input, of_hidden, state["h"], state.get("c"), known, sign)
        traces[t] = {name: torch.where(active, value, state.get(name, 0)) for name, value in new.items()}
        outputs[t], state = torch.where(active, new["h"], 0), {name: traces[t][name] for name in state}
    steps = range(len(x))
    trace = {name: torch.stack([traces[t][name] for t in steps]) for name in TRACES[kind]}
    return torch.stack([outputs[t] for t in steps]), state, trace


def network(kind, input, params, hx, options, saved=None, sign=-1):
    """The output, the last states, and the lists of the trace."""
    sizes = options.get("batchSizes", options.get("batchSizesOptional"))
    directions = 2 if options.get("bidirectional", options.get("bidirection")) else 1
    turned = options["batchFirst"] and sizes is None
    x = input.unflatten(0, (len(sizes), -1)) if sizes is not None else input.transpose(0, 1) if turned else input
    sizes = [x.shape[1]] * len(x) if sizes is None else sizes
    each, passes = 4 if options["hasBias"] else 2, directions * options["numLayers"]
    zeros = torch.zeros(passes, x.shape[1], params[1].shape[1], dtype=x.dtype)
    first = dict(zip("hc", hx or [zeros] * (2 if kind == "LSTM" else 1), strict=False))
    results = []
    for index in range(passes):
        order = range(len(x))[:: -1 if index % directions else 1]
        state, known = ({name: values[index] for name, values in it.items()} for it in (first, saved or {}))
        results.append(one_pass(kind, x, params[index * each :][:each], state, order, sizes, known, sign))
        if len(results) % directions == 0:
            x = torch.cat([output for output, _, _ in results[-directions:]], -1)
    last = [torch.stack([state[name] for _, state, _ in results]) for name in first]
    return x.transpose(0, 1) if turned else x, last, [[trace[name] for *_, trace in results] for name in TRACES[kind]]


def as_list(hx):
    return [hx] if torch.is_tensor(hx) else hx


def stack_of_layers(draw: Draw, kind, steps, batch, inputs, hidden, layers=1, directions=1, bias=True, lengths=None):
    def weights(*shape):
        bound = max(shape[-1], 1) ** -0.5
        return draw.tensor(shape, low=-bound, high=bound)

    width, params = GATES[kind] * hidden, []
    for layer, _ in itertools.product(range(layers), range(directions)):
        params += [weights(width, directions * hidden if layer else inputs), weights(width, hidden)]
        params += [weights(width), weights(width)] if bias else []
    states = [draw.tensor((layers * directions, batch, hidden), low=-1, high=1) for _ in "hc"]
    shape = (steps * batch, inputs) if lengths else (steps, batch, inputs)
    sample = {"input": draw.tensor(shape, low=-2, high=2), "params": params, "hasBias": bias, "numLayers": layers}
    sample |= {"batchSizes": torch.tensor(lengths)} if lengths else {}
    sample |= {"hx": states, "bidirectional": directions == 2} if kind == "LSTM" else {"hx": states[0]}
    sample |= {"bidirection": directions == 2} if kind == "GRU" else {}
    return sample | {"batchFirst": False, "dropout": 0.0, "train": True}


def networks(draw: Draw, kind):
    yield stack_of_layers(draw, kind, 4, 3, 5, 6)
    turned = stack_of_layers(draw, kind, 5, 2, 9, 19, layers=2, directions=2)
    yield turned | {"input": turned["input"].transpose(0, 1).contiguous(), "batchFirst": True}
    yield stack_of_layers(draw, kind, 1, 1, 1, 1, layers=3, bias=False)
    packed = kind == "LSTM"
    yield stack_of_layers(draw, kind, 2, 5, 3, 16, directions=2, bias=False, lengths=packed and [5, 2])
    yield stack_of_layers(draw, kind, 5, 6, 4, 7, layers=2, directions=2, lengths=packed and [6, 6, 3, 1, 1])
    if draw.large:
        yield stack_of_layers(draw, kind, 3, 101, 20, 70, lengths=packed and [101, 60, 7])


def forward_row(kind):
    def samples(draw: Draw):
        yield from networks(draw, kind)
        yield stack_of_layers(draw, kind, 6, 2, 3, 33, layers=2) | {"hx": None, "train": False, "dropout": 0.5}
        yield stack_of_layers(draw, kind, 3, 0, 3, 4)

    def reference(input, params, hx, train, **options):
        output, last, trace = network(kind, input, params, as_list(hx), options)
        return output, *last, *(trace if train else [None] * len(trace))

    def largest_sum(input, params, **_):
        """A bound for the terms of any gate, which the activations pass on with a slope of at most 1."""
        scale = max(1, input.abs().max()) if input.numel() else 1
        bound = sum(it.abs().sum(-1).max() if it.dim() == 2 else it.abs().max() for it in params[:2]) * scale
        passes = sum(it.dim() == 2 for it in params) // 2
        return [bound] * (3 if kind == "LSTM" else 2) + [[bound] * passes] * len(TRACES[kind])

    errors = [
        refusal(("numLayers", "got 0"), numLayers=0),
        refusal(("params", "8 members"), numLayers=2),
        refusal(("input", "[4, 3]"), input=torch.ones(4, 3)),
        refusal(("params[0]", "shape"), input=torch.ones(4, 3, 2)),
        refusal(("hy", "shape"), hy=torch.ones(1, 3, 7)),
        refusal(("output", "dtype of input"), output=torch.ones(4, 3, 6).half()),
        refusal(("output", "shape"), output=torch.ones(3, 4, 6)),
        refusal(("hOut", "train"), PARAM_NULLPTR, hOut=None),
        refusal(("hOut[0]", "shape"), hOut=[torch.ones(4, 3, 5)]),
        refusal(("input", "whole batch"), input=torch.ones(7, 5), batchSizes=torch.tensor([3, 3, 1]))
        if kind == "LSTM"
        else PACKED_GRU,
    ]
    row(kind, samples=samples, reference=reference, magnitude=largest_sum, errors=errors)


def leaves(tensors, sign):
    return [None if it is None else (it.abs() if sign > 0 else it).clone().requires_grad_() for it in tensors]


def pulled_back(outputs, gradients, inputs):
    pairs = zip(outputs, gradients, strict=True)
    total = sum((out * gradient.reshape(out.shape)).sum() for out, gradient in pairs if gradient is not None)
    return list(torch.autograd.grad(total, inputs, materialize_grads=True))


def backward_row(name, kind):
    def samples(draw: Draw):
        for index, sample in enumerate(networks(draw, kind)):
            wide = [[it.double() for it in as_list(sample[key])] for key in ("input", "params", "hx")]
            output, last, trace = network(kind, wide[0][0], *wide[1:], sample)
            sample |= {key: [it.to(draw.dtype) for it in saved] for key, saved in zip(TRACES[kind], trace, strict=True)}
            is_flat = "batchSizes" in sample and index != 3
            sample["dy"] = draw.tensor((output.flatten(0, 1) if is_flat else output).shape)
            sample |= {key: draw.tensor(it.shape) for key, it in zip(("dh", "dc"), last, strict=False)}
            if kind == "GRU":
                yield {key: value for key, value in sample.items() if key not in ("dropout", "train")}
            else:
                sample["batchSizesOptional"] = sample.pop("batchSizes", None)
                yield sample | {2: {"dy": None}, 3: {"dh": None, "dc": None}}.get(index, {})

    def gradients(sign):
        def reference(input, params, hx, **options):
            (x,), weights, first = (leaves(it, sign) for it in ([input], params, as_list(hx)))
            saved = {key: [it.detach() for it in leaves(options[key], sign)] for key in TRACES[kind]}
            output, last, _ = network(kind, x, weights, first, options, saved, sign)
            given = leaves([options[key] for key in ("dy", "dh", "dc")[: 1 + len(last)]], sign)
            results = pulled_back([output, *last], given, [x, *first, *weights])
            return *results[: 1 + len(first)], results[1 + len(first) :]

        return reference

    errors = [
        refusal(("dy", "shape"), dy=torch.ones(4, 3, 5)),
        refusal(("h must", "1 members"), h=[torch.ones(4, 3, 6)] * 2),
        refusal(("dxOut", "shape"), dxOut=torch.ones(4, 3, 6)),
        refusal(("dparamsOut", "4 members"), dparamsOut=[torch.ones(2)]),
        refusal(("input", "NCL"), input=torch.ones(12, 5)) if kind == "LSTM" else PACKED_GRU,
    ]
    row(name, samples=samples, reference=gradients(-1), magnitude=gradients(1), errors=errors, tagged=kind == "LSTM")


forward_row("LSTM")
forward_row("GRU")
backward_row("LstmBackward", "LSTM")
backward_row("GRUBackward", "GRU")


def cell_sizes(draw: Draw):
    return [(3, 5), (1, 1), (2, 48), *([(70, 300)] if draw.large else [])]


def cell_row(name, kind, state):
    def samples(draw: Draw):
        for index, (batch, hidden) in enumerate([*cell_sizes(draw), (0, 4)]):
            width = GATES[kind] * hidden
            sample = {key: draw.tensor((batch, width)) for key in ("inputGates", "hiddenGates")}
            biases = ("inputBiasOptional", "hiddenBiasOptional") if index % 2 == 0 else ()
            yield sample | {key: draw.tensor((width,)) for key in biases} | {state: draw.tensor((batch, hidden))}

    def reference(inputGates, hiddenGates, inputBiasOptional, hiddenBiasOptional, **given):
        if inputBiasOptional is not None:
            inputGates, hiddenGates = inputGates + inputBiasOptional, hiddenGates + hiddenBiasOptional
        values = cell(kind, inputGates, hiddenGates, given[state], given[state], {}) | given
        if kind == "LSTM":
            return values["h"], values["c"], torch.cat([values[key] for key in "ifgo"], 1)
        return values["h"], torch.cat([values[key] for key in ("r", "z", "n", "hx", "hn")], 1)

    def largest_sum(**given):
        return [sum(it.abs().max() for it in given.values() if it is not None and it.numel())] * (2 + (kind == "LSTM"))

    errors = [
        refusal(("hiddenGates", "shape"), hiddenGates=torch.ones(3, 5)),
        refusal(("inputBiasOptional", "shape"), inputBiasOptional=torch.ones(5)),
        refusal(("storageOut", "shape"), storageOut=torch.ones(3, 5)),
    ]
    errors += [refusal("both", PARAM_NULLPTR, inputBiasOptional=None)] if kind == "LSTM" else []
    row(name, samples=samples, reference=reference, magnitude=largest_sum, errors=errors)


cell_row("ThnnFusedLstmCell", "LSTM", "cx")
cell_row("ThnnFusedGruCell", "GRU", "hx")


def lstm_cell_gradient_samples(draw: Draw):
    for index, (batch, hidden) in enumerate(cell_sizes(draw)):
        keys = ("cx", "cy", "gradHyOptional", "gradCOptional")[: 3 if index == 1 else 4]
        sample = {key: draw.tensor((batch, hidden), low=-1, high=1) for key in keys}
        yield sample | {"storage": draw.tensor((batch, 4 * hidden), low=0, high=1), "hasBias": index % 2 == 0}


def lstm_cell_gradients(sign):
    def reference(gradHyOptional, gradCOptional, cx, cy, storage, hasBias):
        gates, old, new, *given = leaves([torch.zeros_like(storage), cx, cy, gradHyOptional, gradCOptional], sign)
        saved = dict(zip("ifgo", storage.tensor_split(4, 1), strict=True)) | {"c": new.detach()}
        values = cell("LSTM", gates, 0, None, old, saved)
        of_gates, of_cell = pulled_back([values["h"], values["c"]], given, [gates, old])
        return of_gates, of_cell, of_gates.sum(0) if hasBias else None

    return reference


row(
    "ThnnFusedLstmCellBackward",
    samples=lstm_cell_gradient_samples,
    reference=lstm_cell_gradients(-1),
    magnitude=lstm_cell_gradients(1),
    lead="cx",
    errors=[
        refusal(("storage", "shape"), storage=torch.ones(3, 5)),
        refusal(("gradCOptional", "shape"), gradCOptional=torch.ones(3, 4)),
        refusal(("gradBiasOut", "hasBias"), PARAM_NULLPTR, gradBiasOut=None),
    ],
)


def gru_cell_gradient_samples(draw: Draw):
    for index, (batch, hidden) in enumerate(cell_sizes(draw)):
        storage = draw.tensor((batch, 5 * hidden), low=0, high=1)
        yield {"gradHy": draw.tensor((batch, hidden)), "storage": storage, "hasBias": index % 2 == 0}


def gru_cell_gradients(sign):
    def reference(gradHy, storage, hasBias):
        saved = dict(zip(("r", "z", "n", "hx", "hn"), storage.tensor_split(5, 1), strict=True))
        gates = torch.zeros_like(gradHy).repeat(1, 3)
        *inputs, given = leaves([gates, gates, saved["hx"], gradHy], sign)
        results = pulled_back([cell("GRU", *inputs, None, saved, sign)["h"]], [given], inputs)
        return *results, *(it.sum(0) if hasBias else None for it in results[:2])

    return reference


row(
    "ThnnFusedGruCellBackward",
    samples=gru_cell_gradient_samples,
    reference=gru_cell_gradients(-1),
    magnitude=gru_cell_gradients(1),
    errors=[refusal(("storage", "shape"), storage=torch.ones(3, 20))],
)

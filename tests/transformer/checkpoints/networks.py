"""Classifiers as people write them in PyTorch. Importing this module skips a test file where there is no torch."""

import itertools
import math
import random

import pytest

torch = pytest.importorskip("torch", reason='PyTorch is missing; it is in the extra "import"')
nn = torch.nn

TOKENS = ["_", "<", "a", "b", "c", ">"]  # padding, a marker, three letters, a marker
STRINGS = ["a", "cb", "abcab"]
OPTIONS = {
    "norm": ["post", "pre"],
    "activation": ["relu", "gelu"],
    "mask": ["none", "causal"],
    "bias": [True, False],
    "position": ["none", "sinusoidal", "learned", "buffer"],
    "at": ["last", "first", "mean"],
    "markers": ["<", "", ">", "<>"],
    "logits": [1, 2],
    "head": ["linear", "relu", "gelu"],
    "final_norm": [False, True],
    "batch_first": [True, False],
    "scaled": [False, True],
    "heads": [2, 1, 3],
    "eps": [1e-5, 0.01],
    "dtype": ["float32", "float64", "bfloat16", "float16"],
}


def every_pair_of_options():
    """A few choices of all the options, among which any two values of different options meet."""
    draw, chosen = random.Random(0), []
    unmet = {
        ((one, x), (other, y))
        for one, other in itertools.combinations(OPTIONS, 2)
        for x, y in itertools.product(OPTIONS[one], OPTIONS[other])
    }
    while unmet:
        candidates = [{name: draw.choice(values) for name, values in OPTIONS.items()} for _ in range(100)]
        chosen.append(max(candidates, key=lambda own: len(unmet.intersection(itertools.combinations(own.items(), 2)))))
        unmet -= set(itertools.combinations(chosen[-1].items(), 2))
    return chosen


def waves(length, width):
    table = torch.zeros(length, width, dtype=torch.float64)
    rates = torch.exp(torch.arange(0, width, 2, dtype=torch.float64) * (-math.log(10000) / width))
    angles = torch.arange(length)[:, None] * rates
    table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()
    return table


def shaken(model, seed=0):
    """Random weights throughout: a new model has equal layers, and gains and biases that do nothing."""
    generator = torch.Generator().manual_seed(seed)
    for parameter in model.parameters():
        parameter.data = torch.randn(parameter.shape, generator=generator, dtype=torch.float64).to(parameter.dtype) / 2
    return model


class Classifier(nn.Module):
    def __init__(self, width=6, **options):
        super().__init__()
        self.options = own = {name: values[0] for name, values in OPTIONS.items()} | options
        self.width, bias = width, own["bias"]
        self.embed = nn.Embedding(len(TOKENS), width, padding_idx=0)
        if own["position"] == "learned":
            self.places = nn.Embedding(10, width)
        if own["position"] == "buffer":
            self.register_buffer("pe", waves(10, width).float().unsqueeze(0 if own["batch_first"] else 1))
        layer = nn.TransformerEncoderLayer(
            *(
                width,
                own["heads"],
                5,
                0.5,
                own["activation"],
                own["eps"],
                own["batch_first"],
                own["norm"] == "pre",
                bias,
            )
        )
        norm = nn.LayerNorm(width, own["eps"], bias=bias) if own["final_norm"] else None
        self.encoder = nn.TransformerEncoder(layer, 2, norm, enable_nested_tensor=False)
        if own["head"] == "linear":
            self.fc = nn.Linear(width, own["logits"], bias)
        else:
            function = nn.ReLU() if own["head"] == "relu" else nn.GELU()
            self.fc = nn.Sequential(
                nn.Linear(width, 4, bias), function, nn.Dropout(), nn.Linear(4, own["logits"], bias)
            )
        shaken(self.to(getattr(torch, own["dtype"])))

    def forward(self, string):
        own = self.options
        marked = "<" * ("<" in own["markers"]) + string + ">" * (">" in own["markers"])
        x, length = self.embed(torch.tensor([TOKENS.index(token) for token in marked])), len(marked)
        if own["scaled"]:
            x = x * math.sqrt(self.width)
        match own["position"]:
            case "sinusoidal":
                x = x + waves(length, self.width).to(x.dtype)
            case "learned":
                x = x + self.places(torch.arange(length))
            case "buffer":
                x = x + self.pe.squeeze()[:length]
        causal = nn.Transformer.generate_square_subsequent_mask(length, dtype=x.dtype)
        batch = 0 if own["batch_first"] else 1
        x = self.encoder(x.unsqueeze(batch), mask=causal if own["mask"] == "causal" else None).squeeze(batch)
        return self.fc({"first": x[0], "last": x[-1], "mean": x.mean(0)}[own["at"]])

    def usage(self):
        """The keywords that say how the modules are called, but for the position."""
        own = self.options
        start, end = (marker if marker in own["markers"] else None for marker in "<>")
        unused = [token for token in "_<>" if token not in own["markers"]]
        keywords = {"alphabet": TOKENS, "start": start, "end": end, "unused": unused}
        return keywords | {"mask": own["mask"], "at": own["at"], "embedding_scale": "sqrt" if own["scaled"] else None}

    def for_modules(self):
        tables = {"learned": getattr(self, "places", None), "buffer": getattr(self, "pe", None)}
        return self.usage() | {"position": tables.get(self.options["position"], self.options["position"])}

    def for_state_dict(self):
        own = self.options
        position = {"learned": "places", "buffer": "pe"}.get(own["position"], own["position"])
        readout = None if own["head"] == "linear" else ["fc.0", own["head"], "fc.3"]
        layers = {name: own[name] for name in ("heads", "norm", "activation", "eps")}
        return self.usage() | layers | {"position": position, "readout": readout}

    def values(self):
        """T on each of `STRINGS`, in float64. The model is left so."""
        logits = {string: self.double().eval()(string).tolist() for string in STRINGS}
        return {string: own[0] if len(own) == 1 else own[1] - own[0] for string, own in logits.items()}


def at_53_bits(model, strings=STRINGS):
    return {string: float(model.run(string, precision=53).value.as_fraction()) for string in strings}


def close_to(values):
    return pytest.approx(values, rel=1e-12, abs=1e-12)

"""Seeded random specs, as dicts that `json.dump` and `spec_from_dict` both take."""

import random

HARD = ["average-hard", "average-hard", "leftmost-hard", "rightmost-hard"]
MASKS = ["none", "causal", "strict", "anticausal", "antistrict"]

RATIONAL_POSITIONS = [
    *[0, "1/(i+1)", "i/N", "(-1)^i", "i % 2", "(i == 0)", "(i - 2) // 2", "1/2^i", "(n - i)/(i + 2)^2"],
    *["i/n", "(i + 1)^-1", "-(i < n)/3", "(i - 1) % -3", "n % i", "0^i", "2^i/3^N", "N // (i - 1)", "i"],
]
IRRATIONAL_POSITIONS = ["sin(i)", "cos(i/3)", "sqrt(i/N)", "sin(2^i/7)", "cos(n - i)", "sqrt(2)"]
RATIONAL_SCALES = [2, "1/3", "-1", "1/N", "n", 0, "(-1)^n"]
IRRATIONAL_SCALES = ["sqrt(1/2)", "sqrt(N)"]
RATIONAL_BIASES = ["(j == i - 1)", "(j - i)/4", "j % 2", "-(i - j)^2/N", "1/(j + 1)", "1/3", "(j >= n) - (i != j)"]
IRRATIONAL_BIASES = ["sqrt(j)", "sqrt((i - j)^2/3)"]


def exact_spec(seed):
    """For --exact. Weights from a few small values make many scores tie, and positions bring their own denominators."""
    return _Maker(seed, kinds=HARD, rational=True).spec()


def full_spec(seed):
    """For --precision. Over a few dozen seeds, every key and every choice of the format but `tensors` occurs."""
    return _Maker(seed, kinds=[*HARD[1:], "softmax", "softmax"], rational=False, eps=[0, "1e-5", "1/8"]).spec()


def smooth_spec(seed):
    """For --error-bits: softmax only, and eps > 0."""
    return _Maker(seed, kinds=["softmax"], rational=False, eps=["1e-5", "1/8", 2]).spec()


def random_strings(spec, seed, count, longest):
    """`count` strings over the alphabet of a `Spec` or of its dict, the empty one and a longest one first."""
    rng = random.Random(seed)
    alphabet = list(spec["embedding"] if isinstance(spec, dict) else spec.alphabet)
    lengths = [0, longest, *(rng.randint(1, longest) for _ in range(count))][:count]
    return ["".join(rng.choices(alphabet, k=length)) for length in lengths]


class _Maker:
    def __init__(self, seed, kinds, rational, eps=()):
        self.rng, self.kinds, self.rational, self.eps = random.Random(seed), kinds, rational, eps
        self.seed = seed
        self.width = self.rng.randint(2, 4)

    def maybe(self, chance=0.5, **makers):
        return {key: make() for key, make in makers.items() if self.rng.random() < chance}

    def pick(self, rational, irrational=()):
        return self.rng.choice(irrational if irrational and not self.rational and self.rng.random() < 0.4 else rational)

    def number(self):
        if self.rational or self.rng.random() < 0.4:
            return self.rng.choice([0, 0, 1, 1, -1, -1, 2, "1/2", "-1/3", 0.1, "3p-2"])
        return round(self.rng.gauss(0, 0.8), 3)

    def vector(self, size=None):
        return [self.number() for _ in range(size or self.width)]

    def affine(self, outputs, inputs=None):
        return {
            "weight": [self.vector(inputs) for _ in range(outputs)],
            **self.maybe(bias=lambda: self.vector(outputs)),
        }

    def activation(self):
        return self.pick(["relu"] if self.rational else ["relu", "gelu", "gelu"])

    def norm(self):
        return {"eps": self.pick(self.eps), **self.maybe(0.7, gain=self.vector, shift=self.vector)}

    def pre_norm(self):
        return {} if self.rational else self.maybe(0.4, norm=self.norm)

    def head(self, values):
        size = self.rng.randint(1, 2)
        return {
            "query": self.affine(size),
            "key": self.affine(size),
            "value": self.affine(values),
            **self.maybe(scale=lambda: self.pick(RATIONAL_SCALES, IRRATIONAL_SCALES)),
            **self.maybe(0.4, bias=lambda: self.pick(RATIONAL_BIASES, IRRATIONAL_BIASES)),
            **self.maybe(0.3, kind=lambda: self.pick(self.kinds), mask=lambda: self.pick(MASKS)),
        }

    def attention(self):
        projects = self.rng.random() < 0.5
        sizes = [self.rng.randint(1, 3) if projects else self.width for _ in range(self.rng.randint(1, 2))]
        return {
            "type": "attention",
            "kind": self.pick(self.kinds),
            **self.maybe(0.7, mask=lambda: self.pick(MASKS)),
            **self.pre_norm(),
            "heads": [self.head(size) for size in sizes],
            **({"project": self.affine(self.width, sum(sizes))} if projects else {}),
        }

    def feedforward(self):
        size = self.rng.randint(1, 3)
        return {
            "type": "feedforward",
            **self.pre_norm(),
            "hidden": self.affine(size),
            **self.maybe(0.8, activation=self.activation),
            "project": self.affine(self.width, size),
        }

    def position(self):
        if self.rng.random() < 0.2:
            return {"table": [self.vector() for _ in range(self.rng.randint(6, 10))]}
        return [self.pick(RATIONAL_POSITIONS, IRRATIONAL_POSITIONS) for _ in range(self.width)]

    def output(self):
        size = self.rng.randint(1, 3) if self.rng.random() < 0.4 else None
        return {
            **self.maybe(at=lambda: self.pick(["first", "last"])),
            **({"hidden": self.affine(size), "activation": self.activation()} if size else {}),
            "weight": [self.number() or 1 for _ in range(size or self.width)],
            **self.maybe(bias=self.number),
        }

    def spec(self):
        makers = [self.attention, self.feedforward]
        if not self.rational:
            makers.append(lambda: {"type": "norm", **self.norm()})
        layers = [self.attention(), *(self.pick(makers)() for _ in range(self.rng.randint(1, 2)))]
        self.rng.shuffle(layers)
        return {
            "format": 1,
            **self.maybe(name=lambda: f"random {self.seed}", description=lambda: 'Made "at random",\nfor a test.'),
            "embedding": {token: self.vector() for token in self.pick(["ab", "abc"])},
            **self.maybe(start=self.vector, end=self.vector),
            **self.maybe(0.85, position=self.position),
            "layers": layers,
            "output": self.output(),
        }

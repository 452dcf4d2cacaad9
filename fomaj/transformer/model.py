"""A transformer, as users hold it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fomaj._examples import SPEC, path_or_example
from fomaj.errors import FomajError
from fomaj.transformer.arithmetic import choose
from fomaj.transformer.results import Outputs, Progress, Result
from fomaj.transformer.running import DirectRunner
from fomaj.transformer.spec.loader import deciding, load_spec, spec_from_dict, spec_from_written
from fomaj.transformer.spec.parsed import Spec
from fomaj.transformer.spec.saving import save_spec

if TYPE_CHECKING:
    from fomaj.transformer.trace.traces import Trace


class Transformer:
    """A transformer spec: `Transformer.load(path)`, or `Transformer(keys)` with the keys that a file would hold."""

    def __init__(self, keys: Mapping[str, Any] | Spec) -> None:
        if isinstance(keys, str | os.PathLike):
            raise FomajError("Transformer(...) takes the keys of a spec; read a file with Transformer.load(path)")
        self._spec = keys if isinstance(keys, Spec) else spec_from_dict(keys)
        self._runner = DirectRunner(self._spec)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Transformer:
        """The spec in a JSON or TOML file, or the example with that name."""
        return cls(load_spec(path_or_example(path, SPEC)))

    @staticmethod
    def from_module(
        module: Any,
        alphabet: str | Sequence[str] | None = None,
        *,
        progress: Progress | None = None,
        **description: Any,
    ) -> Imported:
        """Any PyTorch module that takes ids of the shape [1, N], and gives [1, K] or [1, N, K], bare or as `logits`.

        `alphabet` has a token for each id. The keywords are `start`, `end`, `unused`, `stop`, `labels`, `at`, `length`,
        `examples` and `tolerance`, as for `fomaj import`. The module is traced, and the result is compared with it.
        """
        from fomaj.transformer import checkpoints

        return Imported(*checkpoints.from_module(module, {"alphabet": alphabet, **description}, progress))

    @staticmethod
    def from_torch(embedding: Any, encoder: Any, output: Any, **description: Any) -> Imported:
        """The model made of an nn.Embedding, an nn.TransformerEncoder and an nn.Linear.

        Modules do not record how they are called, so four keywords are required: `alphabet` (a token for each row of
        the embedding), `mask` ("none" or "causal"), `position` ("none", "sinusoidal", an nn.Embedding or a tensor)
        and `at` ("first", "last" or "mean"). The others are `start`, `end`, `unused`, `embedding_scale`, `labels`,
        `examples` (a dict from strings to your own outputs) and `tolerance`, as for `fomaj import`.
        """
        from fomaj.transformer import checkpoints

        return Imported(*checkpoints.from_modules(embedding, encoder, output, description))

    @staticmethod
    def from_checkpoint(
        checkpoint: str | os.PathLike[str] | Mapping[str, Any], *, progress: Progress | None = None, **description: Any
    ) -> Imported:
        """A Hugging Face model by name or folder, a `.pt2` export, or a state dict or its file.

        The keywords are the options of `fomaj import`.
        """
        from fomaj.transformer import checkpoints

        return Imported(*checkpoints.from_checkpoint(checkpoint, description, progress))

    @property
    def name(self) -> str | None:
        return self._spec.name

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self._spec.alphabet

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The name of each column of the outputs, if the spec has them."""
        return self._spec.labels

    def run(
        self,
        string: str | Sequence[str],
        *,
        exact: bool = False,
        precision: int | str | None = None,
        error_bits: int | str | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Evaluates the transformer directly, with GMP, MPFR or Arb, on a str or a sequence of tokens.

        With no arithmetic named, it is exact where the spec allows that, and has 24 bits elsewhere.
        A model with several outputs needs a verdict: see `deciding`.
        """
        arithmetic = choose(self._spec, exact=exact, precision=precision, error_bits=error_bits)
        return self._runner.run(string, arithmetic, progress)

    def accepts(
        self,
        string: str | Sequence[str],
        *,
        exact: bool = False,
        precision: int | str | None = None,
        error_bits: int | str | None = None,
    ) -> bool:
        """Whether the value that `run` finds is above 0."""
        return self.run(string, exact=exact, precision=precision, error_bits=error_bits).accepted

    def outputs(
        self,
        string: str | Sequence[str],
        *,
        exact: bool = False,
        precision: int | str | None = None,
        error_bits: int | str | None = None,
        progress: Progress | None = None,
    ) -> Outputs | None:
        """A row for each position that is read, markers included, or None where the model is undefined."""
        arithmetic = choose(self._spec, exact=exact, precision=precision, error_bits=error_bits)
        return self._runner.outputs(string, arithmetic, progress)

    def deciding(
        self,
        accept: str | int | Sequence[str | int],
        reject: str | int | Sequence[str | int] | None = None,
        *,
        at: str = "last",
    ) -> Transformer:
        """The same model, whose value is the greatest output of `accept` less the greatest of `reject`.

        An output is a label or the number of a column. By default all the others reject; with `reject=[]` none does.
        `at` says at which row of the outputs the value must be above 0: "last", "first", "every" or "some".
        """
        return Transformer(deciding(self._spec, accept, reject, at))

    def trace(
        self,
        string: str | Sequence[str],
        show: str | Sequence[str] = "all",
        *,
        exact: bool = False,
        precision: int | str | None = None,
        error_bits: int | str | None = None,
        progress: Progress | None = None,
    ) -> Trace:
        """The activations and attention weights at every position, by name. A notebook shows them as heat maps.

        `show` may name a tensor ("layers[0]"), a block with all that is inside it ("layers[0].*"), or "attention".
        """
        from fomaj.transformer.trace.tracing import Tracer

        arithmetic = choose(self._spec, exact=exact, precision=precision, error_bits=error_bits)
        names = [show] if isinstance(show, str) else show
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise FomajError("`show` is a name, or a list of names")
        return Tracer(self._runner, arithmetic, names).trace(string, progress)

    def tokenize(self, text: str) -> list[str]:
        """Plain text as tokens of the alphabet, by the tokenizer that was imported with the model."""
        from fomaj.transformer.tokenizer import tokenize

        return self._runner.tokens(tokenize(self._spec, text))

    def to_torch(self) -> Any:
        """The model as a PyTorch module in float64, which takes ids as `from_module` expects them."""
        from fomaj.transformer import checkpoints

        return checkpoints.to_torch(self._spec)

    def save(self, path: str | os.PathLike[str]) -> Path | None:
        """Writes the spec as JSON. Its tensors, if it has any, go into `path` + ".safetensors", which is returned."""
        return save_spec(self._spec, Path(path))

    def __repr__(self) -> str:
        return f"<Transformer {self._spec.name or self._spec.source!r}: {self._spec.outline}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (_Pickled(self._spec),)


class _Pickled:
    """A spec, which travels as it was written: its graph may be deeper than pickle can go."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def __reduce__(self) -> tuple[Any, ...]:
        return spec_from_written, (self.spec.written, self.spec.source, self.spec.tokenizer)


class Imported(Transformer):
    """A Transformer with `notes` on what was imported, and on how it compared with its source."""

    def __init__(self, spec: Spec, notes: list[str]) -> None:
        super().__init__(spec)
        self.notes = notes

    def __reduce__(self) -> tuple[Any, ...]:
        return Imported, (_Pickled(self._spec), self.notes)


def runner_of(model: Transformer) -> DirectRunner:
    """What the rest of the package uses of a model. It is no method, so that it stays out of the public surface."""
    return model._runner


def spec_of(model: Transformer) -> Spec:
    return runner_of(model).spec


def require_transformer(model: object) -> None:
    if not isinstance(model, Transformer):
        raise FomajError(f"a model is a fomaj.Transformer, not {type(model).__name__}; see Transformer.load(path)")


def several(strings: Iterable[str | Sequence[str]]) -> Iterator[str | Sequence[str]]:
    """The strings of a collection, which must have some: an answer about none would say nothing."""
    if isinstance(strings, str) or not isinstance(strings, Iterable):
        raise FomajError(f"`strings` is a list of strings, not one {type(strings).__name__}")
    count = 0
    for count, string in enumerate(strings, 1):  # noqa: B007 - read after the loop
        yield string
    if not count:
        raise FomajError("there are no strings to evaluate")

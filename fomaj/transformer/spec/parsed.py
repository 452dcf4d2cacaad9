"""A transformer as loaded: its graph, the names around that, and what was written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fomaj.transformer.graph.operations import Graph, GraphNode
from fomaj.transformer.spec.expression_parser import value_at

# A tensor is read-only, and holds finite float16, float32 or float64 entries, each of which is exact.
Tensor: TypeAlias = NDArray[np.floating[Any]]
Vector: TypeAlias = tuple[Fraction, ...] | Tensor
Matrix: TypeAlias = tuple[Vector, ...] | Tensor


@dataclass(frozen=True)
class StoredTokenizer:
    """A Hugging Face tokenizer, as the metadata of a tensor file holds it."""

    description: str  # JSON for the package `tokenizers`
    splits_special_tokens: bool  # that JSON leaves this setting out

    @staticmethod
    def from_metadata(metadata: dict[str, str]) -> "StoredTokenizer | None":
        if "tokenizer" not in metadata:
            return None
        return StoredTokenizer(metadata["tokenizer"], metadata.get("split_special_tokens") == "true")

    def metadata(self) -> dict[str, str]:
        return {"tokenizer": self.description, "split_special_tokens": str(self.splits_special_tokens).lower()}


@dataclass(frozen=True, eq=False)
class WrittenSpec:
    """The keys that passed validation, and the tensors that they name. They are what is saved."""

    keys: dict[str, Any]
    tensors: dict[str, NDArray[Any]]
    bfloat16: frozenset[str] = frozenset()  # the tensors that are stored in this type, which NumPy lacks


@dataclass(frozen=True, eq=False)
class Spec:
    source: str  # how messages name it
    format: int
    name: str | None
    description: str | None
    alphabet: tuple[str, ...]  # in NFC
    start_names: tuple[str, ...]  # a name for each marker before the string
    end_names: tuple[str, ...]
    graph: Graph
    width: int  # of the embedding or, without one, of the last block's result
    inner: Mapping[str, GraphNode]  # values inside the blocks, which only a trace shows
    coordinates: tuple[str, ...] | None  # a name for each column of the input, and of the blocks' results
    labels: tuple[str, ...] | None  # a name for each column of the outputs
    stop: tuple[str, ...]  # the labels that end a text
    verdict_columns: tuple[set[int], set[int]] | None  # those of `output.verdict` that accept, and that reject
    written: WrittenSpec
    tokenizer: StoredTokenizer | None = None

    @property
    def outline(self) -> str:
        """Its size, in a few words."""
        if "embedding" not in self.written.keys:
            return f"a graph of {len(self.graph.nodes):,} operations"
        blocks = len(self.written.keys["layers"])
        return f"width {self.width}, {blocks} block{'s' * (blocks != 1)}"

    @property
    def markers(self) -> int:
        """N - n."""
        return self.graph.markers

    def why_undefined(self, n: int) -> str | None:
        """Why the length alone leaves the transformer without a value, if it does."""
        positions = n + self.markers
        failing = (guard for guard in self.graph.guards if not value_at(guard.holds, {"n": n, "N": positions}))
        return next((guard.reason.replace("{N}", str(positions)) for guard in failing), None)

    def rows(self, letters: Iterable[str]) -> list[int]:
        """The rows of the embedding for letters of the alphabet."""
        return [self._rows[letter] for letter in letters]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {token: row for row, token in enumerate(self.alphabet)}

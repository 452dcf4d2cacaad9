"""From the last block to the outputs, and from those to the value that decides."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np

from fomaj.logic.alphabets import composed
from fomaj.logic.quoting import listing
from fomaj.transformer.graph import building as build
from fomaj.transformer.graph import composites as c
from fomaj.transformer.graph.indices import ONE, size
from fomaj.transformer.graph.operations import Element, GraphNode, Values
from fomaj.transformer.graph.rearranging import reshape, stretch
from fomaj.transformer.spec import fields
from fomaj.transformer.spec.assembly import Assembly, Width, dimensions, entries, refusal, width_of
from fomaj.transformer.spec.fields import Format2, Keys
from fomaj.transformer.spec.numerals import quote
from fomaj.transformer.spec.parts import AffineKeys, after


class VerdictKeys(Keys):
    """T is the greatest of the outputs `accept`, less the greatest of `reject`, which by default are all the others."""

    accept: fields.Columns
    reject: fields.Columns | None = None
    at: Literal["last", "first", "every", "some"] = "last"

    def columns(self, outputs: GraphNode, labels: Sequence[str] | None) -> tuple[set[int], set[int]]:
        """Those that accept, and those that reject."""
        count = outputs.shape[1](0)
        accept = _columns(self.accept, labels, count, "accept")
        reject = set(range(count)) - accept if self.reject is None else _columns(self.reject, labels, count, "reject")
        if not accept or accept & reject:
            raise refusal("output.verdict", "`accept` needs an output, and none may both accept and reject")
        return accept, reject

    def value(self, outputs: GraphNode, labels: Sequence[str] | None) -> GraphNode:
        accept, reject = self.columns(outputs, labels)
        if self.at in ("first", "last"):
            outputs = _row(outputs, self.at)
        margins = _greatest(outputs, accept)
        if reject:
            margins = c.subtract(margins, _greatest(outputs, reject))
        if outputs.shape[0] == ONE:
            return margins
        return build.greatest(margins) if self.at == "some" else c.negate(build.greatest(c.negate(margins)))


class OutputKeys(Keys):
    """weight . activation(hidden(x)) + bias, or weight . x + bias without `hidden`. Format 1 needs a `weight`."""

    at: Annotated[Literal["last", "first", "each", "mean"], fields.format_1_has(("last", "first"))] = "last"
    hidden: AffineKeys | None = None
    activation: fields.Activation = "relu"
    weight: fields.OutputWeight | None = None
    bias: fields.OutputBias | None = None
    labels: Format2[fields.TextOrNames | None] = None
    stop: Format2[fields.Texts] = ()
    verdict: Format2[VerdictKeys | None] = None

    def build(self, x: GraphNode, spec: Assembly, version: int) -> GraphNode:
        width = width_of(x)
        if self.at == "mean":
            x = reshape(c.along(0, c.mean, x), (ONE, x.shape[1]))
        elif self.at != "each":
            x = _row(x, self.at)
        if self.hidden is not None:
            hidden = self.hidden.apply(x, spec, "output.hidden", width)
            x, width = c.ACTIVATIONS[self.activation](hidden), after(hidden, "hidden")
        if self.weight is None:
            if version == 1 or self.bias is not None:
                raise refusal("output", "the key 'weight' is missing")
            return x
        weight = self._weight(spec, width, version)
        return build.affine(x, weight, None if self.bias is None else self._bias(spec, dimensions(weight)[0]))

    def _weight(self, spec: Assembly, width: Width, version: int) -> Values:
        path = "output.weight"
        assert self.weight is not None
        rank = 1 if version == 1 else len(dimensions(spec.values(self.weight, path)))
        if rank not in (1, 2):
            raise refusal(path, "expected a vector or a matrix")
        if rank == 2:
            return spec.matrix(self.weight, path, width)
        vector = spec.vector(self.weight, path, width)
        return (vector,) if isinstance(vector, tuple) else vector[np.newaxis]

    def _bias(self, spec: Assembly, count: int) -> Values:
        bias = spec.values(self.bias, "output.bias")
        if dimensions(bias := (bias,) if isinstance(bias, Fraction) else bias) != [count]:
            raise refusal("output.bias", f"must be a vector of {entries(count)}, one for each row of the weight")
        return bias

    def names(self, outputs: GraphNode, alphabet: tuple[str, ...]) -> tuple[str, ...] | None:
        """The labels of the outputs."""
        if isinstance(self.labels, str) and self.labels != "alphabet":
            raise refusal("output.labels", f'expected a list of names, or "alphabet", found {quote(self.labels)}')
        labels = alphabet if self.labels == "alphabet" else self.labels and tuple(map(composed, self.labels))
        if labels is not None and size(len(labels)) != outputs.shape[1]:
            raise refusal("output.labels", f"there are {len(labels)} labels for {outputs.shape[1](0)} outputs")
        for label in self.stop:
            if composed(label) not in (labels or ()):
                raise refusal("output.stop", f"{quote(label)} is not among the labels")
        return labels


def _row(x: GraphNode, at: str) -> GraphNode:
    return stretch(x, 0, 0 if at == "first" else x.shape[0] - 1, 1)


def _columns(given: Sequence[str | int], labels: Sequence[str] | None, count: int, key: str) -> set[int]:
    """A text that is no label may be the number of a column, as it comes from the command line."""
    columns: set[int] = set()
    for own in given:
        if isinstance(own, str) and labels and (name := composed(own)) in labels:
            columns |= {column for column, label in enumerate(labels) if label == name}
        elif re.fullmatch("[0-9]{1,18}", str(own)) and int(own) < count:
            columns.add(int(own))
        else:
            choices = f"the columns are 0 to {count - 1}" + (f", and the labels {listing(labels)}" if labels else "")
            raise refusal(f"output.verdict.{key}", f"there is no output {quote(str(own))}; {choices}")
    return columns


def _greatest(outputs: GraphNode, columns: set[int]) -> GraphNode:
    """Of each row, among these columns."""
    if len(columns) == 1:
        return reshape(stretch(outputs, 1, min(columns), 1), outputs.shape[:1])
    chosen = np.isin(np.arange(outputs.shape[1](0)), [*columns])
    return build.greatest(outputs, build.stored(chosen, Element.TRUTH))

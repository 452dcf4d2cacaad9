"""From a file or a dict to a `Spec`: the keys are validated, and each part builds its piece of the graph."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fomaj._tensors import TensorFile
from fomaj.errors import FomajError
from fomaj.logic.alphabets import composed
from fomaj.transformer.graph import building as build
from fomaj.transformer.graph.indices import ONE
from fomaj.transformer.graph.nodes import at_place
from fomaj.transformer.graph.operations import Graph, GraphNode
from fomaj.transformer.spec.arrays import detached
from fomaj.transformer.spec.assembly import Assembly, entries, refusal, width_of
from fomaj.transformer.spec.documents import check_structure, read_document
from fomaj.transformer.spec.fields import IN_FORMAT_2, read_format
from fomaj.transformer.spec.inputs import model_input
from fomaj.transformer.spec.parsed import Spec, StoredTokenizer, WrittenSpec
from fomaj.transformer.spec.schema import TransformerKeys
from fomaj.transformer.spec.validation_errors import validation_error


def load_spec(path: str | os.PathLike[str]) -> Spec:
    """The spec in a JSON or TOML file."""
    return spec_from_dict(read_document(Path(path)), source=str(path), folder=Path(path).parent)


def spec_from_dict(data: object, *, source: str = "the spec", folder: str | os.PathLike[str] | None = None) -> Spec:
    """The spec with these keys, whose `tensors` file is in `folder`.

    A Python float stands for the decimal that it prints as. An array of NumPy or PyTorch stands for a tensor.
    """
    check_structure(data, source)
    written = detached(data, source)
    keys = _validated(written, source)
    try:
        file = None if keys.tensors is None else TensorFile(Path(folder or ".") / keys.tensors)
    except FomajError as error:
        raise FomajError(f"{source}: tensors: {error}") from None
    tokenizer = None if file is None else StoredTokenizer.from_metadata(file.metadata)
    return _assembled(keys, written, Assembly(file), source, tokenizer)


def spec_from_written(written: WrittenSpec, source: str, tokenizer: StoredTokenizer | None) -> Spec:
    """The spec whose tensors are already in memory, and are not copied."""
    assembly = Assembly(None, dict(written.tensors), set(written.bfloat16))
    return _assembled(_validated(written.keys, source), written.keys, assembly, source, tokenizer)


def deciding(
    spec: Spec,
    accept: str | int | Sequence[str | int],
    reject: str | int | Sequence[str | int] | None = None,
    at: str = "last",
) -> Spec:
    """The same spec, with this as its `output.verdict`."""
    verdict = detached({"accept": accept, **({} if reject is None else {"reject": reject}), "at": at}, spec.source)
    old = spec.written
    keys = old.keys | {"format": 2, "output": old.keys["output"] | {"verdict": verdict}}
    return spec_from_written(WrittenSpec(keys, old.tensors, old.bfloat16), spec.source, spec.tokenizer)


def _validated(written: Any, source: str) -> TransformerKeys:
    version = 2
    with suppress(FomajError, LookupError, TypeError):  # the validation says what is wrong
        version = read_format(written["format"])
    try:
        return TransformerKeys.model_validate(written, context=version)
    except ValidationError as failure:
        raise validation_error(failure, source) from None


def _assembled(
    keys: TransformerKeys, written: dict[str, Any], spec: Assembly, source: str, tokenizer: StoredTokenizer | None
) -> Spec:
    try:
        given = model_input(keys, spec)
        x = _through_the_layers(keys, given.x, spec)
        with at_place("output"):
            outputs = keys.output.build(x, spec, keys.format)
            labels = keys.output.names(outputs, given.alphabet)
            graph = _graph(keys, outputs, labels, spec)
        width = width_of(given.x or x)
        if keys.coordinates is not None and len(keys.coordinates) != width.count:
            raise refusal("coordinates", f"has {entries(len(keys.coordinates))}, but {width.reason}")
    except FomajError as error:
        raise type(error)(f"{source}: {error}") from None
    return Spec(
        source=source,
        format=keys.format,
        name=keys.name,
        description=keys.description,
        alphabet=given.alphabet,
        start_names=given.start,
        end_names=given.end,
        graph=graph,
        width=width.count,
        inner=spec.inner,
        coordinates=keys.coordinates,
        labels=labels,
        stop=tuple(composed(label) for label in keys.output.stop),
        verdict_columns=None if keys.output.verdict is None else keys.output.verdict.columns(outputs, labels),
        written=WrittenSpec(written, spec.named, frozenset(spec.bfloat16)),
        tokenizer=tokenizer,
    )


def _through_the_layers(keys: TransformerKeys, x: GraphNode | None, spec: Assembly) -> GraphNode:
    if x is not None:
        spec.views["input"] = x
    elif not keys.layers or keys.layers[0].type != "graph":
        raise refusal("layers", "a spec with no embedding must begin with a graph block, which makes x from the ids")
    for index, block in enumerate(keys.layers):
        path, shown = f"layers[{index}]", len(spec.views)
        if block.since_format > keys.format:
            raise refusal(f"{path}.type", f"{block.type!r} {IN_FORMAT_2}")
        with at_place(path):
            x = block.build(x, spec, path)
        if len(spec.views) == shown or len(keys.layers) > 1:  # a block that is the whole model may name its own views
            spec.views[path] = x
    assert x is not None
    return x


def _graph(keys: TransformerKeys, outputs: GraphNode, labels: Sequence[str] | None, spec: Assembly) -> Graph:
    value = spec.verdict or (outputs if outputs.shape == (ONE, ONE) else None)
    if keys.output.verdict is not None:
        with at_place("output.verdict"):
            value = keys.output.verdict.value(outputs, labels)
    return build.graph(spec.markers, outputs, value, spec.views, spec.guards, spec.conditions)

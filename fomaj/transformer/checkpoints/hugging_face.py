"""A Hugging Face language model or classifier, from a folder or by name. No code that a checkpoint brings is run."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import torch
import transformers

from fomaj._files import read_text
from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.transformer.checkpoints import traced
from fomaj.transformer.checkpoints.comparing import TEXT, SourceModel
from fomaj.transformer.checkpoints.description import Description, Vocabulary
from fomaj.transformer.checkpoints.saved_tensors import read_tensors
from fomaj.transformer.spec.parsed import StoredTokenizer
from fomaj.transformer.tokenizer import letters_for_ids, tokenize

_HEADS = ("ForCausalLM", "LMHeadModel", "ForMaskedLM", "ForSequenceClassification", "ForTokenClassification")


def source(checkpoint: str, description: Description) -> SourceModel:
    own_tokens = ("alphabet", "start", "end", "unused") if description.alphabet is not None else ()
    allowed = (*own_tokens, "stop", "at", "length", "architecture")
    description.allow_only(allowed, "a Hugging Face model, which describes itself")
    name = os.path.basename(os.path.abspath(checkpoint)) if os.path.isdir(checkpoint) else checkpoint
    with _loading(checkpoint):
        model = _model(checkpoint, description.architecture)
        rows = model.get_input_embeddings().weight.shape[0]
    if own_tokens:
        return traced.source(model, description, traced.Labelling(name, description.vocabulary(rows)))
    with _loading(checkpoint):
        tokenizer = _tokenizer(checkpoint)
        vocabulary, stored = _vocabulary(checkpoint, tokenizer, rows)
        expected = tokenizer(TEXT)["input_ids"]
    imported = traced.source(model, description, traced.Labelling(name, vocabulary, stored))
    if vocabulary.encode(imported.spec.rows(tokenize(imported.spec, TEXT))) != expected:
        raise FomajError(f"the tokenizer of {checkpoint} does more to a text than its tokenizer.json says")
    return imported


@contextmanager
def _loading(checkpoint: str) -> Iterator[None]:
    """What the package would warn of is refused here, and whatever it raises becomes one message."""
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    except (FomajError, MemoryError):
        raise
    except Exception as error:
        where = "" if os.path.isdir(checkpoint) else ", which is no file or folder, from Hugging Face"
        cause = re.sub(r":\n\s*", ": ", str(error).strip()).partition("\n")[0] or type(error).__name__
        if "Weights only load failed" in cause:
            cause = "its weights are a pickle of more than tensors, and loading that could run any code"
        raise FomajError(f"cannot load {checkpoint}{where}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()


def _class(checkpoint: str, keys: dict[str, Any], named: str | None) -> Any:
    """One of the package's own. `keys` is the configuration as plain data."""
    advice = f"hint: if it computes what a class of transformers does, name that with {option('architecture', 'CLASS')}"
    if named is None and keys.get("auto_map"):
        raise FomajError(f"the config.json of {checkpoint} has auto_map: it brings code, which is never run\n{advice}")
    default = "DistilBertForSequenceClassification" if keys.get("model_type") == "distilbert" else None
    name = named or next(iter(keys.get("architectures") or [default]))
    if name is None:
        raise FomajError(f"the config.json of {checkpoint} does not say which class the model is\n{advice}")
    kind = getattr(transformers, name, None) if isinstance(name, str) and name.isidentifier() else None
    if not (isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel)):
        if named is not None:
            raise FomajError(f"{option('architecture')}: transformers has no model class {name!r:.60}")
        raise FomajError(f"{checkpoint} is a {name!s:.60}, a class of its authors, whose code is never run\n{advice}")
    if named is None and keys.get("model_type") != (own := kind.config_class.model_type):  # type: ignore[attr-defined]
        raise FomajError(f"{checkpoint} has the model_type {keys.get('model_type')!r}, but a {name} has {own!r}")
    if not name.endswith(_HEADS):
        raise FomajError(
            f"{checkpoint} is a {name}, which is neither a language model nor a classifier of one text\n{advice}"
        )
    return kind


def _model(checkpoint: str, architecture: str | None) -> Any:
    if os.path.isdir(checkpoint) and not os.path.isfile(os.path.join(checkpoint, "config.json")):
        raise FomajError(f"the folder {checkpoint} has no config.json; for a state dict, name its file")
    keys, _ = transformers.PretrainedConfig.get_config_dict(checkpoint)
    kind = _class(checkpoint, keys, architecture)
    for key in ("quantization_config", "pruned_heads"):
        if keys.get(key):
            raise FomajError(f"the config.json of {checkpoint} has {key}, which cannot be imported")
    # A configuration may name a kernel, which the package would fetch and run.
    keys = {key: value for key, value in keys.items() if key != "auto_map" and "_implementation" not in key}
    model, report = kind.from_pretrained(
        checkpoint,
        config=kind.config_class.from_dict(keys),
        dtype=_stored_type(checkpoint),
        weights_only=True,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that the report names them
    )
    faults = {
        "lacks": report["missing_keys"],
        "has shapes that do not fit its config.json in": [key for key, *_ in report["mismatched_keys"]],
        "has tensors with no place in the spec:": [key for key in report["unexpected_keys"] if _matters(key)],
    }
    for fault, names in faults.items():
        if names:
            raise FomajError(f"{checkpoint} {fault} {', '.join(sorted(names)[:8])}")
    return model


def _matters(key: str) -> bool:
    """Checkpoints keep heads from their pretraining, and masks that the package now computes."""
    spare = {"pooler", "seq_relationship", "masked_bias", "position_ids", "inv_freq"}
    return not (spare & set(key.split(".")) or key.endswith((".attn.bias", ".attention.bias")))


def _stored_type(checkpoint: str) -> Any:
    """One that holds all the weights. The configuration may name a shorter one, and loading would round to it."""
    kinds = set()
    for file in _weight_files(checkpoint, "model.safetensors") or _weight_files(checkpoint, "pytorch_model.bin"):
        kinds |= {own.dtype for own in read_tensors(Path(file)).values() if own.is_floating_point()}
    if any(kind.itemsize < 2 for kind in kinds):
        raise FomajError(f"{checkpoint} holds floats of 8 bits or fewer, and quantized weights cannot be imported")
    return reduce(torch.promote_types, kinds or [torch.float64])


def _weight_files(checkpoint: str, name: str) -> list[str]:
    """The file of that name, or its shards."""

    def found(file: str) -> Any:
        return transformers.utils.cached_file(checkpoint, file, _raise_exceptions_for_missing_entries=False)

    if (whole := found(name)) or not (index := found(f"{name}.index.json")):
        return [whole] if whole else []
    return [*filter(None, map(found, set(json.loads(read_text(index))["weight_map"].values())))]


def _tokenizer(checkpoint: str) -> Any:
    tokenizer: Any = None
    cause = ""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    except (ValueError, TypeError, OSError, ImportError) as error:
        cause = " ({})".format(str(error).strip().partition("\n")[0][:120])
    # Without its files, the package may make up a tokenizer of the special tokens alone.
    if (
        not hasattr(tokenizer, "backend_tokenizer")
        or len(set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens)) < 2
    ):
        raise FomajError(
            f"{checkpoint} has no tokenizer that can be imported{cause}\n"
            "hint: save one beside the model, or name the tokens with "
            f"{option('alphabet')}, {option('start')} and {option('end')}"
        )
    return tokenizer


def _vocabulary(checkpoint: str, tokenizer: Any, rows: int) -> tuple[Vocabulary, StoredTokenizer]:
    numbers = tokenizer.get_vocab()
    if max(numbers.values()) >= rows:
        raise FomajError(f"the tokenizer of {checkpoint} has {max(numbers.values()) + 1} tokens, but the model {rows}")
    probe = tokenizer(TEXT, return_special_tokens_mask=True)
    marks, encoded = probe["special_tokens_mask"], probe["input_ids"]
    if 0 not in marks:
        raise FomajError(f"the tokenizer of {checkpoint} finds no token in a plain text")
    before, after = encoded[: marks.index(0)], encoded[len(marks) - marks[::-1].index(0) :]
    stored = StoredTokenizer(tokenizer.backend_tokenizer.to_str(), bool(tokenizer.split_special_tokens))
    return Vocabulary(letters_for_ids(numbers, rows), tuple(range(rows)), tuple(before), tuple(after)), stored

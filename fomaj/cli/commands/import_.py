"""`fomaj import`."""

import os
from pathlib import Path
from typing import Any

import click

from fomaj.cli import options
from fomaj.cli.output import emit, progress
from fomaj.errors import FomajError
from fomaj.logic.quoting import visible
from fomaj.transformer.model import spec_of
from fomaj.workbench.display import counted

# The JSON files of a Hugging Face folder.
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")


@click.command("import")
@click.argument("checkpoint")
@click.option("--output", "-o", "file", metavar="SPEC", required=True, help="The JSON file to write.")
@click.option("--alphabet", metavar="LETTERS", help="A letter for each row of the embedding, markers included.")
@options.tokens_option
@click.option("--alphabet-file", metavar="FILE", help="The same from a file, with a token on each line.")
@click.option("--start", metavar="TOKEN", help="The marker that is put before each string.")
@click.option("--end", metavar="TOKEN", help="The marker that is put after it.")
@click.option("--unused", metavar="TOKEN", multiple=True, help="A row that no string has, such as padding.")
@click.option("--stop", metavar="TOKEN", multiple=True, help="A token that ends a generated text.")
@click.option("--architecture", metavar="CLASS", help="The class of transformers to load the checkpoint as.")
@click.option("--length", type=options.POSITIVE, metavar="N", help="The length of the string that is traced.")
@click.option("--heads", type=options.POSITIVE, metavar="COUNT", help="The heads in each layer.")
@click.option("--norm", metavar="pre|post", help="pre if the layers have norm_first=True.")
@click.option("--activation", metavar="relu|gelu", help="That of the layers.")
@click.option("--eps", type=float, metavar="NUMBER", help="That of every LayerNorm.")
@click.option("--mask", metavar="none|causal", help="The mask that the encoder is called with.")
@click.option("--position", metavar="none|sinusoidal|NAME", help="What is added to the embedding; NAME is a table.")
@click.option("--at", metavar="first|last|mean", help="The position that the output layer reads.")
@click.option("--embedding-scale", metavar="NUMBER|sqrt", help="A factor on the embedding.  [default: 1]")
@click.option("--embedding", metavar="NAME", help="The embedding, if several tensors could be.")
@click.option("--readout", metavar="NAMES", help="The steps after the encoder, such as fc or ln,fc1,relu,fc2.")
@click.option("--ignore", metavar="NAME", multiple=True, help="A tensor or module that the output does not use.")
@click.option("--labels", nargs=2, metavar="ACCEPT REJECT", help="The logits whose difference is T.  [default: 1 0]")
@click.option("--examples", metavar="FILE", help='Your own outputs, as lines of {"string": "01", "value": 1.5}.')
@click.option("--tolerance", type=float, metavar="NUMBER", help="How far they may differ.  [default: 1e-4]")
def command(checkpoint: str, file: str, tokens: bool, alphabet_file: str | None, **description: Any) -> None:
    """Turn a PyTorch or Hugging Face model into a spec.

    CHECKPOINT is a Hugging Face language model or classifier, by name or folder; a .pt2 file from torch.export, which
    needs --alphabet; or the state dict of an nn.Embedding, an nn.TransformerEncoder and an nn.Linear, which needs
    --alphabet, --heads, --norm, --activation, --eps, --mask, --position and --at. The spec is compared with PyTorch
    before it is written. Its weights go into SPEC.safetensors.
    """
    from fomaj.cli.models import following
    from fomaj.transformer.model import Transformer
    from fomaj.transformer.spec.saving import tensors_path

    inputs = [checkpoint, alphabet_file, description["examples"], *(Path(checkpoint, own) for own in _CHECKPOINT_FILES)]
    for written in (Path(file), tensors_path(Path(file))):
        for read in filter(None, inputs):
            if os.path.exists(written) and os.path.exists(read) and written.samefile(read):
                raise FomajError(f"-o {file} would overwrite {read}")
    description["alphabet"] = _alphabet(description["alphabet"], tokens, alphabet_file)
    if description["readout"] is not None:
        description["readout"] = description["readout"].replace(",", " ").split()
    given = {name: value for name, value in description.items() if value not in (None, ())}
    with progress("importing") as shown:
        model = Transformer.from_checkpoint(checkpoint, progress=following(shown), **given)
        beside = model.save(file)
    size = f"{counted(len(model.alphabet), 'token')}, {spec_of(model).outline}"
    for line in (*model.notes, f"Wrote {file}{f' and {beside}' if beside else ''}: {size}."):
        emit(visible(line))


def _alphabet(typed: str | None, tokens: bool, file: str | None) -> str | list[str] | None:
    from fomaj._files import read_text

    if file is None:
        return typed.split() if tokens and typed is not None else typed
    if typed is not None:
        raise click.UsageError("give either --alphabet or --alphabet-file, not both")
    lines = [line.strip() for line in read_text(file).rstrip().split("\n")]
    if "" in lines:
        raise FomajError(f"{file}:{lines.index('') + 1}: this line is empty, but each names a row of the embedding")
    return lines

"""Tiny random classifiers in a folder. The real checkpoint is in tests/benchmarks/language_models.py."""

import json

import pytest

import fomaj
from fomaj import FomajError, Transformer
from tests.transformer.checkpoints.networks import close_to, shaken, torch
from tests.transformer.marks import slow_but

transformers = pytest.importorskip("transformers", reason='transformers is missing; it is in the extra "import"')

# The last two are one character in NFC, as in the multilingual vocabularies.
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film", "##s", ",", "\u8c48", "\uf900"]
TEXTS = ["Good films, a BAD zebra", "film [SEP] good", ""]


def saved(folder, kind="DistilBertForSequenceClassification", stored=torch.float32, words=WORDS, **options):
    sizes = {"vocab_size": len(WORDS) + 2, "dim": 8, "hidden_dim": 6, "n_heads": 2, "n_layers": 2}
    config = transformers.DistilBertConfig(**(sizes | {"max_position_embeddings": 12} | options))
    model = shaken(getattr(transformers, kind)(config).to(stored))
    model.save_pretrained(folder)
    if words:
        (folder / "vocab.txt").write_text("\n".join(words) + "\n", encoding="utf-8")
    return model.double().eval()


def configure(folder, **keys):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def value(model, tokens):
    return float(model.run(tokens, precision=53).value.as_fraction())


@pytest.mark.parametrize(
    "options",
    slow_but(
        [
            {},
            {"activation": "relu", "n_heads": 4, "stored": torch.float64},
            {"activation": "gelu_python", "sinusoidal_pos_embds": True, "stored": torch.float16},
            {"num_labels": 1, "n_heads": 1, "n_layers": 1, "stored": torch.bfloat16},
        ],
    ),
    ids=str,
)
def test_a_classifier_agrees_with_pytorch_and_with_its_sentence(options, tmp_path):
    source = saved(tmp_path, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    Transformer.from_checkpoint(tmp_path).save(tmp_path / "spec.json")
    model = Transformer.load(tmp_path / "spec.json")
    for text in TEXTS:
        logits = source(torch.tensor([tokenizer.encode(text)])).logits[0].tolist()
        assert value(model, model.tokenize(text)) == close_to(logits[-1] - sum(logits[:-1]))
    assert fomaj.verify(model, [model.tokenize(text) for text in TEXTS[1:]], precision=24)


@pytest.mark.slow
def test_the_tokenizer_travels_with_the_spec(cli, tmp_path):
    folder, spec = tmp_path / "model", tmp_path / "spec.json"
    saved(folder, id2label={0: "NO", 1: "YES"})
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer("a", truncation=True, padding="max_length", max_length=4)  # these settings stick, and are saved
    tokenizer.save_pretrained(folder)
    assert cli("import", folder, "-o", spec).out.startswith("T is logit YES less logit NO.\nIt is defined only for")
    folder.rename(tmp_path / "gone")
    assert cli("run", spec, "--json", "--text", TEXTS[0]).json[0]["string"] == "good film ##s , a bad [UNK]"
    assert "needs 13 positions" in cli("run", spec, "--text", "a " * 11).out
    assert Transformer.load(spec).alphabet[-4:] == ("\u8c48", r"\uf900", "<id:13>", "<id:14>")
    for text, message in [("\udcff", "not valid UTF-8"), (["a"], "not list")]:
        with pytest.raises(FomajError, match=message):
            Transformer.load(spec).tokenize(text)


@pytest.mark.slow
def test_labels_by_name(tmp_path):
    source = saved(tmp_path, id2label={0: "low", 1: "middle", 2: "high"})
    low, _, high = source(torch.tensor([[2, 6, 3]])).logits[0].tolist()
    assert value(Transformer.from_checkpoint(tmp_path, labels=["low", "high"]), "good") == close_to(low - high)


@pytest.mark.slow
def test_without_a_tokenizer_the_alphabet_is_required(tmp_path):
    source = saved(tmp_path, words=None, vocab_size=3)
    with pytest.raises(FomajError, match="no tokenizer"):
        Transformer.from_checkpoint(tmp_path)
    model = Transformer.from_checkpoint(tmp_path, alphabet="^01", start="^")
    no, yes = source(torch.tensor([[0, 2, 1]])).logits[0].tolist()
    assert value(model, "10") == close_to(yes - no)


@pytest.mark.slow
def test_weights_keep_their_digits_whatever_type_the_configuration_names(tmp_path):
    source = saved(tmp_path)
    configure(tmp_path, dtype="float16")
    torch.save(source.float().state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    source.double()
    no, yes = source(torch.tensor([[2, 6, 3]])).logits[0].tolist()
    assert value(Transformer.from_checkpoint(tmp_path), "good") == close_to(yes - no)


@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        ({"kind": "DistilBertForQuestionAnswering"}, {}, "neither a language model nor a classifier"),
        ({}, {"architectures": ["OwnModel"]}, "OwnModel, a class of its authors.*\n.*architecture="),
        ({"kind": "DistilBertModel"}, {"architectures": None}, "lacks classifier.bias"),
        ({"words": [*WORDS, "x", "y", "z"]}, {}, "has 16 tokens, but the model 15"),
        ({}, {"model_type": "bert"}, "model_type 'bert'"),
        ({}, {"quantization_config": {"load_in_8bit": True}}, "quantization_config"),
        ({}, {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ({}, {"n_layers": 1}, "no place in the spec: distilbert.transformer.layer.1"),
        ({}, {"hidden_dim": 7}, "do not fit its config.json in distilbert.transformer.layer.0.ffn"),
        ({}, {"n_heads": 3}, "cannot load.*must divide"),
    ],
)
def test_any_other_model_is_refused_by_name(options, keys, message, tmp_path):
    saved(tmp_path, **options)
    configure(tmp_path, **keys)
    with pytest.raises(FomajError, match=message):
        Transformer.from_checkpoint(tmp_path)


def test_mistakes_with_the_folder(cli, tmp_path):
    assert "has no config.json" in cli("import", tmp_path, "-o", tmp_path / "s.json").err
    saved(tmp_path)
    for arguments, message in [
        ([tmp_path, "-o", tmp_path / "config.json"], "would overwrite"),
        ([tmp_path, "-o", tmp_path / "s.json", "--heads", 2], "--heads does not apply"),
        ([tmp_path / "model.safetensors", "-o", tmp_path / "s.json"], "give the folder"),
    ]:
        result = cli("import", *arguments)
        assert result.status == 2 and message in result.err
    (tmp_path / "model.safetensors").write_bytes(b"\0" * 20)
    assert "model.safetensors" in cli("import", tmp_path, "-o", tmp_path / "s.json").err
    assert not (tmp_path / "s.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("splits", [False, True])
def test_a_text_takes_the_rows_that_hugging_face_gives_it(splits, tmp_path):
    source = saved(tmp_path, words=[*WORDS, "user"], vocab_size=len(WORDS) + 3)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path, split_special_tokens=splits)
    tokenizer.add_tokens(["USER", "New York"])
    tokenizer.save_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert (tokenizer.encode("[SEP]")[1] == 3) != splits
    Transformer.from_checkpoint(tmp_path).save(tmp_path / "spec.json")
    Transformer.load(tmp_path / "spec.json").save(tmp_path / "spec.json")
    model = Transformer.load(tmp_path / "spec.json")
    for text in ["USER good user", "a new york film", "film [SEP] good"]:
        no, yes = source(torch.tensor([tokenizer.encode(text)])).logits[0].tolist()
        assert value(model, model.tokenize(text)) == close_to(yes - no)

"""The sentences of DistilBERT, GPT-2 and SmolLM2 at 24 bits, against PyTorch in float32. Both run on one thread.

It needs the extra `import`, and 1.1 GB from Hugging Face. Each side runs in a process of its own, so that its memory is
its own. The status is 1 if a sentence's result is far from PyTorch's, or differs from the direct evaluation's.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import fomaj

CLASSIFIER = "DistilBERT"
CHECKPOINTS = {
    CLASSIFIER: "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "GPT-2": "openai-community/gpt2",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
TEXT = (
    "The film opens in a small town by the sea, where an old teacher and her two pupils set out to mend a boat. "
    "Nothing much happens, and yet every scene is a pleasure to watch. "
)
PRECISION, TOLERANCE = 24, 1e-3
PYTORCH_ROUNDS = 5


class Measured(NamedTuple):
    first_seconds: float  # with loading, translating, compiling and rounding the weights
    seconds: float
    gigabytes: float
    tokens: list[str]
    ids: list[int]
    results: list


def timed(call):
    began = cpu_seconds()
    result = call()
    return cpu_seconds() - began, result


def cpu_seconds():
    """Large definitions are compiled in processes of their own."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def rounds(count):
    """After the first string. The best of them counts."""
    return 3 if count < 100 else 1


def importing(name, spec):
    fomaj.Transformer.from_checkpoint(CHECKPOINTS[name]).save(spec)


def classifications(model, count):
    """The same string again and again. No value that depends on its letters is kept in between."""
    sentence, tokens = fomaj.translate(model, precision=PRECISION), model.tokenize(TEXT * count)[: count - 2]
    while True:
        yield tokens, [sentence.value(tokens, jobs=1)]


def continuations(model, count):
    """The logits of the next token, for a text that grows to `count` tokens in the second step."""
    tokens = model.tokenize(TEXT * count)[: count - 1]
    for step in fomaj.generate(model, tokens, 1 + rounds(count), precision=PRECISION, jobs=1):
        yield tokens, list(step.logits)
        tokens = [*tokens, step.token]


def formula(name, spec, count):
    loading, model = timed(lambda: fomaj.Transformer.load(spec))
    runs = (classifications if name == CLASSIFIER else continuations)(model, count)
    (first, _), *later = [timed(lambda: next(runs)) for _ in range(1 + rounds(count))]
    tokens, results = later[0][1]
    ids = [model.alphabet.index(token) for token in tokens]
    return Measured(loading + first, min(seconds for seconds, _ in later), peak_gigabytes(), tokens, ids, results)


def direct(name, spec, tokens):
    model = fomaj.Transformer.load(spec)
    if name == CLASSIFIER:
        return timed(lambda: [model.run(tokens, precision=PRECISION).value])
    return timed(lambda: list(model.outputs(tokens, precision=PRECISION)[-1]))


def pytorch(name, ids):
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    if name == CLASSIFIER:
        tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINTS[name])
        ids = [tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]
        loader, options = transformers.AutoModelForSequenceClassification, {}
    else:  # like the sentence, it finds the logits of the last position only
        loader, options = transformers.AutoModelForCausalLM, {"logits_to_keep": 1, "use_cache": False}
    model = loader.from_pretrained(CHECKPOINTS[name], dtype=torch.float32)
    with torch.inference_mode():
        runs = [timed(lambda: model(torch.tensor([ids]), **options).logits) for _ in range(PYTORCH_ROUNDS)]
    logits = runs[0][1].flatten().tolist()
    return min(seconds for seconds, _ in runs), [logits[1] - logits[0]] if name == CLASSIFIER else logits


def apart(side, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(side, *arguments).result()


def is_right(name, folder, count, with_direct):
    if not (spec := Path(folder, f"{CHECKPOINTS[name].partition('/')[2]}.json")).exists():
        apart(importing, name, spec)
    ours = apart(formula, name, spec, count)
    seconds, theirs = apart(pytorch, name, ours.ids)
    distance = max(abs(float(own) - other) for own, other in zip(ours.results, theirs, strict=True))
    row = f"{name:12}{count:7}{ours.seconds:10.2f}{seconds:10.3f}{ours.seconds / seconds:7.1f}"
    print(f"{row}{ours.first_seconds:14.1f}{ours.gigabytes:9.2f}{distance:10.1e}", flush=True)
    agree = True
    if with_direct:
        seconds, results = apart(direct, name, spec, ours.tokens)
        agree = results == ours.results
        print(f"    the direct evaluation takes {seconds:.1f} s, and {'agrees' if agree else 'DIFFERS'}", flush=True)
    return agree and distance <= TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="keeps the imported specs, so that the next run finds them")
    parser.add_argument("--models", nargs="+", choices=CHECKPOINTS, default=[*CHECKPOINTS])
    parser.add_argument("--tokens", nargs="+", type=int, default=[30], help="such as: 30 300")
    parser.add_argument("--direct", action="store_true", help="also compares with the direct evaluation, bit for bit")
    options = parser.parse_args()
    print("Times are seconds of CPU.")
    print(f"{'model':12}{'tokens':>7}{'sentence':>10}{'PyTorch':>10}{'ratio':>7}", end="")
    print(f"{'first string':>14}{'peak GB':>9}{'distance':>10}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        cases = [(name, options.folder or scratch, count) for count in options.tokens for name in options.models]
        results = [is_right(*case, options.direct) for case in cases]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

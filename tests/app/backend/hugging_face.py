"""A pretrained model under transformers' Trainer, and `generate` with a static cache."""

import copy
import os
import tempfile
from pathlib import Path

import common
import transformers
from common import DEVICE, runs_native_kernels
from torch.testing import assert_close

NAME = "distilbert/distilgpt2"
LAYERS = int(os.environ.get("LAYERS", "2"))  # Of its six, which take minutes on two cores.
TEXT = (Path(__file__).parents[3] / "docs/glossary.md").read_text(encoding="utf-8")


def pretrained():
    """Without dropout, whose random numbers no compiler shares with eager PyTorch."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        NAME, n_layer=LAYERS, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0
    )
    return model.to(DEVICE), transformers.AutoTokenizer.from_pretrained(NAME)


def loss_curve(model, tokenizer):
    tokens = tokenizer(TEXT[:2000]).input_ids
    samples = [
        {"input_ids": tokens[20 * i : 20 * i + length]}
        for i, length in enumerate([8, 11, 6, 9, 12, 7, 10, 5])
    ]
    tokenizer.pad_token = tokenizer.eos_token
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=2,
            per_device_eval_batch_size=2,
            max_steps=6,
            logging_steps=1,
            eval_strategy="steps",
            eval_steps=3,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
            use_cpu=DEVICE == "cpu",
        )
        collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
        trainer = transformers.Trainer(
            model, arguments, collator, train_dataset=samples, eval_dataset=samples[:2]
        )
        trainer.train()
    return [
        entry[name] for entry in trainer.state.log_history for name in ("loss", "eval_loss") if name in entry
    ]


def fine_tunes_as_eager():
    model, tokenizer = pretrained()
    expected = loss_curve(copy.deepcopy(model), tokenizer)
    model.compile(backend="fusebench")
    with runs_native_kernels():
        losses = loss_curve(model, tokenizer)
    assert len(losses) == 8 and losses[-1] < losses[3]
    assert_close(losses, expected, rtol=1e-3, atol=0)


def generates_eagers_tokens():
    model, tokenizer = pretrained()
    prompt = tokenizer("A compiler is a program that", return_tensors="pt").to(DEVICE)
    expected = model.generate(**prompt, max_new_tokens=12, do_sample=False)
    settings = transformers.CompileConfig(backend="fusebench", fullgraph=True)
    settings._compile_all_devices = True
    with runs_native_kernels():
        tokens = model.generate(
            **prompt,
            max_new_tokens=12,
            do_sample=False,
            cache_implementation="static",
            compile_config=settings,
        )
    assert tokens.tolist() == expected.tolist()


if __name__ == "__main__":
    common.run_cases(globals())

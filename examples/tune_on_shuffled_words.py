"""Tunes distilgpt2 with LoRA on sentences whose words are shuffled, and saves five checkpoints for `ipbp sweep`.

    python examples/tune_on_shuffled_words.py en_ewt-ud-train.conllu shuffled-run

`make sweep` runs it and the sweep, and docs/results.md gives what they found.
"""

import random
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from ipbp_core import split_treebank

MODEL = "distilbert/distilgpt2"
SAVED_STEPS = (0, 4, 16, 64, 256)
BLOCKS_IN_BATCH = 4
BLOCK_PIECES = 64
LEARNING_RATE = 1e-3
SEED = 0


def shuffled_sentences(treebank):
    """Each sentence with its words in a random order, and the sentences in a random order too."""
    rng = random.Random(SEED)
    rows = treebank.to_records()
    sentences = [[row["form"] for row in own] for _, own in groupby(rows, itemgetter("sentence"))]
    return [" ".join(rng.sample(words, len(words))) for words in rng.sample(sentences, len(sentences))]


def batches(sentences, tokenizer):
    """The sentences end to end, cut into batches of equal blocks."""
    pieces = [piece for text in sentences for piece in (tokenizer.bos_token_id, *tokenizer.encode(text))]
    whole = len(pieces) - len(pieces) % (BLOCKS_IN_BATCH * BLOCK_PIECES)
    return torch.tensor(pieces[:whole]).view(-1, BLOCKS_IN_BATCH, BLOCK_PIECES)


def main(conllu, run):
    torch.manual_seed(SEED)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tuning, checking = (batches(shuffled_sentences(part), tokenizer) for part in split_treebank(conllu, seed=SEED))
    lora = LoraConfig(task_type="CAUSAL_LM", r=8, lora_alpha=16, target_modules=["c_attn"], fan_in_fan_out=True)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL), lora)
    optimizer = torch.optim.AdamW([x for x in model.parameters() if x.requires_grad], lr=LEARNING_RATE)

    for step in range(max(SAVED_STEPS) + 1):
        if step > 0:
            batch = tuning[(step - 1) % len(tuning)]
            model.train()(input_ids=batch, labels=batch).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if step in SAVED_STEPS:
            model.save_pretrained(Path(run, f"checkpoint-{step}"))
            with torch.no_grad():
                losses = [model.eval()(input_ids=batch, labels=batch).loss for batch in checking[:8]]
            print(f"Step {step}: loss {torch.stack(losses).mean():.2f} on shuffled text that is held out.", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

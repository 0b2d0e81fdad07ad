"""Which token stands for ROOT, and the summary of a fit, which names it."""

import html

import pytest
import torch

from ipbp_core import Probe
from ipbp_core.attention.model import load_model
from ipbp_core.models.source import ModelSource
from tests.core.attention.test_families import own_attention, plain
from tests.servers import client
from tests.tiny_models import byte_level, cpu, on_cpu, save_model

END_OF_TEXT, END_OF_TURN = "<|endoftext|>", "<|im_end|>"
WORDS = ["the", "hen", "sees", "a", "fox"]


def like_qwen(folder, tokenizers_eos, family="llama", **tokens):
    """Its tokenizer has no BOS. `tokens` are those that its configuration names."""
    tokenizer = byte_level()
    tokenizer.bos_token = None
    tokenizer.add_tokens([END_OF_TEXT, END_OF_TURN], special_tokens=True)
    tokenizer.eos_token = tokenizers_eos
    ids = {f"{role}_token_id": token and tokenizer.convert_tokens_to_ids(token) for role, token in tokens.items()}
    save_model(folder, family, tokenizer=tokenizer, **ids)
    return tokenizer


@pytest.mark.parametrize(
    ("eos", "configured", "root"),
    [
        (END_OF_TURN, {"bos": END_OF_TEXT, "eos": END_OF_TURN}, END_OF_TEXT),
        (END_OF_TEXT, {"bos": END_OF_TEXT, "eos": END_OF_TEXT}, END_OF_TEXT),
        (END_OF_TURN, {"bos": None, "eos": END_OF_TEXT}, END_OF_TEXT),
        (END_OF_TURN, {"bos": "a", "eos": None}, END_OF_TURN),
    ],
)
def test_the_configurations_special_token_goes_before_the_tokenizers_eos(tmp_path, eos, configured, root):
    ids = like_qwen(tmp_path, eos, **configured)(root + " ".join(WORDS))["input_ids"]
    model = on_cpu(tmp_path)
    assert model.record.root_token == root
    weights = model.scores([WORDS], weights=True)[0].weights
    torch.testing.assert_close(weights, own_attention(plain(tmp_path), ids), atol=5e-5, rtol=1e-3)


@pytest.mark.parametrize("recorded", [None, END_OF_TURN])
def test_a_stored_probe_keeps_the_token_that_it_was_fitted_with(tmp_path, recorded):
    like_qwen(tmp_path, END_OF_TURN, bos=None, eos=None)
    before = on_cpu(tmp_path)
    like_qwen(tmp_path, END_OF_TURN, bos=END_OF_TEXT, eos=END_OF_TURN)
    assert not on_cpu(tmp_path).record.same_as(before.record)
    again = load_model(ModelSource.recorded(before.record.model_copy(update={"root_token": recorded})), cpu())
    assert torch.equal(again.scores([WORDS])[0].scores, before.scores([WORDS])[0].scores)


def test_a_tokenizer_that_opens_a_sentence_itself_gives_the_token(tiny_bert):
    assert on_cpu(tiny_bert).record.root_token == "[CLS]"


@pytest.mark.slow
def test_every_summary_of_a_fit_says_what_it_did_to_the_model(ipbp, own_home, dev_file):
    like_qwen(folder := own_home / "chat", END_OF_TURN, "lfm2", bos=END_OF_TEXT)
    out = own_home / "probes" / "chat"
    _, printed = ipbp("fit", dev_file, "--model", folder, "--limit", 10, "--no-controls", "--out", out)
    probe = Probe.load("chat")
    served = " ".join(client().get("/probes/chat").json()["treatment"])
    ipbp("report", "chat", "--out", own_home / "report.html")
    pages = (probe._repr_html_(), (own_home / "report.html").read_text())
    assert not any(END_OF_TEXT in page for page in pages)
    for summary in (printed, served, *map(html.unescape, pages)):
        for fact in (f"'{END_OF_TEXT}' opens", "2 of its 5 layers", "numbers: 2, 3.", "centr", "ran in float32"):
            assert fact in summary

"""Small models with random weights and real tokenizers, saved as a user's folder would be."""

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from ipbp_core.attention.model import load_model
from ipbp_core.compute.devices import Context
from ipbp_core.models.source import ModelSource
from ipbp_core.settings import Settings
from tests import grammar

_TEXT = [" ".join(form for form, _, _ in rows) for rows in grammar.sentences(200)]
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 128}
_WIDE = {"intermediate_size": 32, "initializer_range": 0.2}
_GROUPED = _WIDE | {"num_key_value_heads": 2, "head_dim": 8}
_IDS = {"bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
FAMILIES = {
    "bert": _WIDE,
    "roberta": _WIDE,
    "distilbert": {"hidden_dim": 32},
    "albert": _WIDE | {"embedding_size": 16},
    "modernbert": _WIDE | _IDS | {"local_attention": 4},
    "deberta-v2": _WIDE | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "mpnet": _WIDE,
    "t5": {"d_kv": 8, "d_ff": 32},
    "gpt2": {"initializer_range": 0.2},
    "gpt_neox": _WIDE,
    "llama": _GROUPED,
    "gemma2": _GROUPED | {"attn_logit_softcapping": 0.5, "sliding_window": 4},
}
_TRANSLATING = {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_layers": 1, "decoder_attention_heads": 4}
UNUSUAL = {
    "convbert": _WIDE | {"embedding_size": 32},
    "nystromformer": _WIDE,
    "xlnet": {"d_head": 8, "d_inner": 32, "initializer_range": 0.2},
    "pegasus": _TRANSLATING | {"init_std": 0.2},
    "marian": _TRANSLATING | {"init_std": 0.2, "decoder_start_token_id": 1},
    "falcon": {"alibi": True, "initializer_range": 0.2},
    "mixtral": _GROUPED | {"num_local_experts": 4},
}
"""Each breaks an assumption that the other families keep."""
CAUSAL = {"gpt2", "gpt_neox", "llama", "gemma2", "falcon", "mixtral"}


def word_piece():
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = sorted({word for line in _TEXT for word in line.split() if word != "a"})
    pieces = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{x}" for x in letters), *words, "[", "]"]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = {f"{kind}_token": f"[{kind.upper()}]" for kind in ("unk", "pad", "cls", "sep", "mask")}
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names)


def byte_level():
    """Like GPT-2's: it adds no special token and has no padding."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=330, special_tokens=["<s>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(_TEXT, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>")


def sentence_piece():
    """Like XLM-RoBERTa's: a word that it does not know starts with a piece that is only a space."""
    words = sorted({f"▁{word}" for line in _TEXT for word in line.split()})
    pieces = ["<unk>", "<pad>", "<s>", "▁", *"abcdefghijklmnopqrstuvwxyz", *words]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>", pad_token="<pad>", bos_token="<s>")


def save_model(folder, family, *, seed=0, builder=AutoModel, tokenizer=None, **changes):
    tokenizer = tokenizer or (byte_level() if family in CAUSAL else word_piece())
    own = (FAMILIES | UNUSUAL).get(family, {})
    settings = _SIZES | own | {"vocab_size": len(tokenizer), "pad_token_id": 1} | changes
    if family == "xlnet":  # it has no limit, and refuses to be given one
        del settings["max_position_embeddings"]
    torch.manual_seed(seed)
    builder.from_config(AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def cpu():
    return Context.of(Settings.read(), "cpu")


def on_cpu(model):
    return load_model(ModelSource(str(model)), cpu())

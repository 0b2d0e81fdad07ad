"""Small models with random weights and real tokenizers, saved as a user's folder would be."""

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from ipbp_core.attention.model import load_model
from ipbp_core.compute.context import Context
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
_LINEAR = {
    "num_hidden_layers": 8,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
_EXPERTS = {"num_experts": 2, "num_experts_per_tok": 1}
_VISION = {"depth": 8, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
_ROTARY = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 1.0, "mrope_section": [2, 1, 1]}
_QWEN3_5 = _GROUPED | _LINEAR | {"rope_parameters": _ROTARY}
_MAMBA = _GROUPED | {"num_hidden_layers": 5, "mamba_d_state": 4}
HYBRIDS = {
    "qwen3_next": _GROUPED | _LINEAR | _EXPERTS | {"moe_intermediate_size": 8, "shared_expert_intermediate_size": 8},
    "qwen3_5_text": _QWEN3_5,
    "qwen3_5": _QWEN3_5 | {"vision_config": _VISION | {"patch_size": 2, "num_position_embeddings": 4}},
    "lfm2": _GROUPED | {"num_hidden_layers": 5, "full_attn_idxs": [2, 3]},
    "jamba": _MAMBA | _EXPERTS | {"attn_layer_period": 3, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "granitemoehybrid": _MAMBA
    | {"layer_types": ["attention", "mamba", "mamba", "attention", "mamba"], "mamba_n_heads": 4, "mamba_chunk_size": 8}
    | {"num_local_experts": 2, "shared_intermediate_size": 16},
}
"""Only some of their layers attend. `qwen3_5` is a multimodal wrapper around `qwen3_5_text`."""
CAUSAL = {"gpt2", "gpt_neox", "llama", "gemma2", "falcon", "mixtral", "qwen3", "gpt_oss", *HYBRIDS}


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
    if family == "qwen3_5":  # its tokenizer's class adds this token as it loads
        tokenizer.add_tokens(["<|endoftext|>"], special_tokens=True)
    own = (FAMILIES | UNUSUAL | HYBRIDS).get(family, {})
    settings = _SIZES | own | {"vocab_size": len(tokenizer), "pad_token_id": 1} | changes
    if family == "xlnet":  # it has no limit, and refuses to be given one
        del settings["max_position_embeddings"]
    if vision := settings.pop("vision_config", None):
        settings = {"text_config": settings, "vision_config": vision}
    torch.manual_seed(seed)
    builder.from_config(AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def cpu():
    return Context.of(Settings.read(), "cpu")


def on_cpu(model):
    return load_model(ModelSource(str(model)), cpu())

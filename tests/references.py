"""Language models run through plain transformers, with hooks and masks of their own. Nothing here uses IPBP."""

from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMaskedLM,
    AutoTokenizer,
)

from tests.tiny_models import CAUSAL, byte_level, save_model

# Each layer's attention module, and the output projection that is given its heads' outputs side by side.
MODULES = {
    "bert": ("bert.encoder.layer.{}.attention.self", "bert.encoder.layer.{}.attention.output.dense"),
    "gpt2": ("transformer.h.{}.attn", "transformer.h.{}.attn.c_proj"),
    "llama": ("model.layers.{}.self_attn", "model.layers.{}.self_attn.o_proj"),
}
LAYERS, HEADS = 2, 4

_TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": HEADS, "num_key_value_heads": 2}
_TEXT |= {"head_dim": 8, "num_hidden_layers": LAYERS, "initializer_range": 0.2, "vocab_size": 330}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
# Multimodal wrappers around a causal model. Gemma 4 has larger heads in its global layers than in its local ones, and
# its last layers take their keys and values from earlier ones.
WRAPPERS = {
    "gemma4": {
        "text_config": _TEXT
        | {"num_hidden_layers": 4, "layer_types": ["sliding_attention", "full_attention"] * 2, "sliding_window": 4}
        | {"global_head_dim": 16, "num_kv_shared_layers": 2, "final_logit_softcapping": 5.0}
        | {"vocab_size_per_layer_input": 330, "hidden_size_per_layer_input": 4}
    },
    "mistral3": {
        "text_config": _TEXT | {"model_type": "mistral"},
        "vision_config": _VISION | {"model_type": "pixtral", "image_size": 4, "patch_size": 2},
    },
}
_IN_WRAPPER = ("model.language_model.layers.{}.self_attn", "model.language_model.layers.{}.self_attn.o_proj")
_OTHER_MODULES = dict.fromkeys(WRAPPERS, _IN_WRAPPER) | {
    "lfm2": ("model.layers.{}.self_attn", "model.layers.{}.self_attn.out_proj")
}
_ATTENDING = {"gemma4": (0, 1, 2, 3), "lfm2": (2, 3)}


def builder(family):
    if family in WRAPPERS:
        return AutoModelForImageTextToText
    return AutoModelForCausalLM if family in CAUSAL else AutoModelForMaskedLM


def save_language_model(folder, family, **changes):
    if family not in WRAPPERS:
        return save_model(folder, family, builder=builder(family), **changes)
    torch.manual_seed(0)
    builder(family).from_config(AutoConfig.for_model(family, **deepcopy(WRAPPERS[family]))).save_pretrained(folder)
    byte_level().save_pretrained(folder)
    return folder


def sentences_in(conllu):
    """The words of each sentence of a CoNLL-U file."""
    blocks = ([line.split("\t") for line in block.splitlines()] for block in conllu.read_text().strip().split("\n\n"))
    return [[row[1] for row in rows if row[0].isdigit()] for rows in blocks]


class Reference:
    """Here a `layer` is an index among the layers that attend, whose numbers are in `layer_numbers`."""

    def __init__(self, folder, family):
        self.family = family
        self.causal = family in CAUSAL or family in WRAPPERS
        self.layer_numbers = _ATTENDING.get(family, tuple(range(LAYERS)))
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = builder(family).from_pretrained(folder, attn_implementation="eager").eval().double()

    def encode(self, words):
        """The ids, and the positions of ROOT and of each word."""
        ids = [self.tokenizer.bos_token_id if self.causal else self.tokenizer.cls_token_id]
        positions = [[0]]
        for number, word in enumerate(words):
            pieces = self.tokenizer.encode(f" {word}" if number else word, add_special_tokens=False)
            positions.append(list(range(len(ids), len(ids) + len(pieces))))
            ids += pieces
        return ids if self.causal else [*ids, self.tokenizer.sep_token_id], positions

    def predictions(self, ids, mask=None):
        return self.model(input_ids=torch.tensor([ids]), attention_mask=mask).logits[0].log_softmax(-1)

    def word_scores(self, words, mask=None):
        """Each word's log probability, from one pass for each of its pieces."""
        ids, positions = self.encode(words)
        scores = []
        for own in positions[1:]:
            total = 0
            for at in own:
                if self.causal:
                    total = total + self.predictions(ids, mask)[at - 1, ids[at]]
                else:
                    shown = [self.tokenizer.mask_token_id if at <= x <= own[-1] else y for x, y in enumerate(ids)]
                    total = total + self.predictions(shown, mask)[at, ids[at]]
            scores.append(total)
        return torch.stack(scores)

    def margin(self, good, bad):
        return self.word_scores(good).sum() - self.word_scores(bad).sum()

    def mean_outputs(self, sentences):
        """`[layer][head, value]`, over every position but the first of these sentences."""
        seen = [[] for _ in self.layer_numbers]
        with self._hooked(1, lambda layer, args, _: seen[layer].append(args[0][0, 1:])), torch.no_grad():
            for words in sentences:
                self.predictions(self.encode(words)[0])
        return [torch.cat(each).mean(0).view(HEADS, -1) for each in seen]

    def gated(self, gates, means):
        """Within it, each head's output is its mean plus its gate times the rest."""

        def gate(layer, args, kwargs):
            outputs = args[0].unflatten(-1, (HEADS, -1))
            mixed = means[layer] + gates[layer, :, None] * (outputs - means[layer])
            return (torch.cat([outputs[:, :1], mixed[:, 1:]], 1).flatten(2),), kwargs

        return self._hooked(1, gate)

    @contextmanager
    def recording_outputs(self):
        outputs = {}
        with self._hooked(1, lambda layer, args, _: outputs.update({layer: args[0]})):
            yield outputs

    def moved_toward(self, layer, outputs, step):
        return self._hooked(
            1, lambda at, args, kwargs: ((args[0].lerp(outputs, step),), kwargs) if at == layer else None
        )

    def switched_off(self, heads, means):
        gates = torch.ones(len(self.layer_numbers), HEADS)
        for layer, head in heads:
            gates[layer, head] = 0
        return self.gated(gates, means)

    @contextmanager
    def flows_gated(self, gates, means):
        """Within it, what each query takes from each key is the mean plus `gates[layer][head, query, key]` × the rest.

        The weights are those that the model's own attention returns, and the values come from its own projection.
        """
        seen = {}

        def keep_values(layer, _, __, projected):
            own = projected.chunk(3, -1)[2] if self.family == "gpt2" else projected
            values = own[0].unflatten(-1, (-1, means[layer].shape[1])).transpose(0, 1)
            seen["values"] = values.repeat_interleave(HEADS // len(values), 0)

        def mix(layer, module, _, result):
            outputs, weights = result[:2]
            lost = weights[0] * (1 - gates[layer][:, : weights.shape[2], : weights.shape[2]])
            change = (lost @ (seen["values"] - means[layer][:, None])).transpose(0, 1).flatten(1)
            if self.family != "bert":  # their modules end in the output projection
                projection = module.c_proj if self.family == "gpt2" else module.o_proj
                change = projection(change) - projection(torch.zeros_like(change))
            return (outputs - change, *result[1:])

        with ExitStack() as stack:
            for layer in range(LAYERS):
                attention = self.model.get_submodule(MODULES[self.family][0].format(layer))
                values = attention.get_submodule({"bert": "value", "gpt2": "c_attn", "llama": "v_proj"}[self.family])
                stack.enter_context(values.register_forward_hook(partial(keep_values, layer)))
                stack.enter_context(attention.register_forward_hook(partial(mix, layer)))
            yield

    def mask(self, words, pairs, heads=range(HEADS)):
        """An additive attention mask that hides each pair of words from each other in these heads of a layer."""
        ids, positions = self.encode(words)
        # A piece that is only the space before a word is not one of the word's own.
        positions = [[at for at in own if self.tokenizer.convert_ids_to_tokens(ids[at]) != "Ġ"] for own in positions]
        mask = torch.zeros(1, HEADS, len(ids), len(ids), dtype=torch.float64)
        if self.causal:
            mask += torch.full_like(mask, -torch.inf).triu(1)
        for one, other in pairs:
            for head in heads:
                for query in positions[one]:
                    mask[0, head, query, positions[other]] = -torch.inf
                    mask[0, head, positions[other], query] = -torch.inf
        return mask

    def cut_in(self, words, pairs, layer, head):
        """Within it, one layer alone is given the mask."""

        def give_mask(at, args, kwargs):
            return (args, kwargs | {"attention_mask": self.mask(words, pairs, [head])}) if at == layer else None

        return self._hooked(0, give_mask)

    @contextmanager
    def _hooked(self, kind, hook):
        with ExitStack() as stack:
            for layer, number in enumerate(self.layer_numbers):
                module = self.model.get_submodule((MODULES | _OTHER_MODULES)[self.family][kind].format(number))
                stack.enter_context(
                    module.register_forward_pre_hook(
                        lambda _, args, kwargs, layer=layer: hook(layer, args, kwargs), with_kwargs=True
                    )
                )
            yield

import pytest
import torch
from transformers import AutoModel

from ipbp_core import InputError
from ipbp_core.attention.capture import PassPlan
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.scorer import Scorer
from ipbp_core.studies.controls.tally import Schedule
from ipbp_core.studies.controls.tasks import Instance
from tests.core.attention.test_model import LONG, SHORT
from tests.tiny_models import FAMILIES, on_cpu, save_model

# Each block's output projection, by the name that transformers gives it.
OUTPUTS = {
    "bert": "encoder.layer.{}.attention.output.dense",
    "gpt2": "h.{}.attn.c_proj",
    "llama": "layers.{}.self_attn.o_proj",
}


def plain_model(folder):
    return AutoModel.from_pretrained(folder, attn_implementation="eager").eval().requires_grad_(False)


def assert_vectors_sum_to_the_blocks_output(model, family):
    reader, reference, ids = PatternReader(model), plain_model(model.name), model.align(LONG).ids
    blocks, outputs = [reference.get_submodule(OUTPUTS[family].format(at)) for at in range(model.layers)], []
    for block in blocks:
        block.register_forward_hook(lambda _module, _inputs, output: outputs.append(output[0]))
    reference(input_ids=torch.tensor([ids]))
    norms = reader.run([ids])[0].rows[1].split(model.heads)
    for at, layer in enumerate(model.run([ids], PassPlan("attention")).attended):
        vectors = layer.weights[0, ..., None] * (layer.values[0] @ reader.projections[at])[:, None]
        bias = 0 if blocks[at].bias is None else blocks[at].bias
        torch.testing.assert_close(vectors.sum((0, 2)) + bias, outputs[at], atol=1e-3, rtol=1e-3)
        sizes = vectors.norm(dim=-1)
        torch.testing.assert_close(norms[at], sizes / sizes.sum(-1, keepdim=True), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("family", OUTPUTS)
def test_the_vectors_behind_the_norms_sum_to_the_blocks_real_output(tmp_path, family):
    assert_vectors_sum_to_the_blocks_output(on_cpu(save_model(tmp_path, family)), family)


@pytest.mark.real_model
@pytest.mark.parametrize(("name", "family"), [("bert-base-uncased", "bert"), ("gpt2", "gpt2")])
def test_so_do_those_of_real_models_with_their_biases(real_probe, name, family):
    assert_vectors_sum_to_the_blocks_output(real_probe(name)._runtime.scorer().model, family)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_weights_and_all_but_two_have_norms(tmp_path, family):
    model = on_cpu(save_model(tmp_path, family))
    reference, ids = plain_model(tmp_path), model.align(SHORT).ids
    run = (reference.encoder if family == "t5" else reference)(input_ids=torch.tensor([ids]), output_attentions=True)
    rows = PatternReader(model).run([ids, model.align(LONG).ids])[0].rows
    torch.testing.assert_close(rows[0], torch.cat(run.attentions, 1)[0], atol=5e-5, rtol=1e-3)
    assert len(rows) == (1 if family in ("deberta-v2", "mpnet") else 2)


@pytest.mark.parametrize("family", OUTPUTS)
@pytest.mark.parametrize("toward", [True, False])
def test_batched_probes_equal_one_mask_at_a_time(tmp_path, family, toward):
    model, reference = on_cpu(save_model(tmp_path, family)), plain_model(tmp_path)
    reader = PatternReader(model)
    # The longest sentence has more governors than fit in one batch.
    sentences = [tuple(SHORT), tuple(LONG), tuple(LONG * 3)]
    instances = [
        Instance("x", "real", 0, words, at, 0, (0, 3, 6)) for words in sentences for at in range(1, len(words) + 1)
    ]
    probed = list(Schedule(instances, reader).run(Scorer(model, "mean", "raw"), "", toward=toward))
    assert sorted(index for each in probed for index in each.instances) == list(range(len(instances)))

    def attention(ids):
        return torch.cat(reference(input_ids=torch.tensor([ids]), output_attentions=True).attentions, 1)[0]

    for each in probed[::3]:
        instance = instances[each.instances[0]]
        alignment = model.align(instance.words)
        own = list(alignment.positions[instance.governor])
        others = [list(x) for at, x in enumerate(alignment.positions) if at not in (0, instance.governor)]
        masked = [model.mask_id if at in own else piece for at, piece in enumerate(alignment.ids)]
        before, after = attention(alignment.ids), attention(masked)
        pairs = [(other, own) if toward else (own, other) for other in others]
        expected = {"attention": [before[:, query][..., key].sum(-1).mean(-1) for query, key in pairs]}
        norms = [reader.run([ids])[0].rows[1] for ids in (alignment.ids, masked)]
        for name, change in (("leave-one-out", before - after), ("leave-one-out-norm", norms[0] - norms[1])):
            expected[name] = [change[:, other].abs().sum(-1).mean(-1) / 2 for other in others]
        for name, values in expected.items():
            torch.testing.assert_close(each.values[name], torch.stack(values, 1), atol=1e-4, rtol=1e-3)
        if model.causal:
            assert not each.values["leave-one-out"][:, : instance.governor - 1].any()


def test_masking_a_word_moves_the_others(probe):
    masking = probe.mask(["the", "fox", "saw", "a", "hen"], 3)
    moves = torch.tensor(masking.attention)
    assert (moves.shape, masking.mask_token, masking.notes) == ((2, 4, 5), "[MASK]", ())
    assert 0 < moves.min() <= moves.max() <= 1
    with pytest.raises(InputError, match="from 1 to 2"):
        probe.mask(["a", "hen"], 3)

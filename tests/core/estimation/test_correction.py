import io

import numpy as np
import pytest
import torch

from ipbp_core.estimation.correction import Contest, Contests, fit_correction
from ipbp_core.estimation.correlations import Correlations
from ipbp_core.tables.layout import BANDS

INPUTS, LABELS, RIVALS = 5, 3, 4
TRUE_WEIGHTS = torch.randn(INPUTS, LABELS, generator=torch.Generator().manual_seed(9))


def drawn(words, seed):
    """Gold arcs come from a known softmax, over inputs that are far from white."""
    random = torch.Generator().manual_seed(seed)
    plain = torch.randn(words * RIVALS, INPUTS, generator=random)
    evidence = torch.randn(words * RIVALS, LABELS, generator=random)
    best = torch.multinomial((2 * evidence + plain @ TRUE_WEIGHTS).view(words, -1).softmax(1), 1, generator=random)[
        :, 0
    ]
    inputs = torch.cat([plain * torch.logspace(-0.5, 1.5, INPUTS) + 3, torch.ones(len(plain), 1)], 1)
    bands = torch.randint(BANDS, (len(plain),), generator=random)
    order = bands.argsort()
    gold = torch.stack([order.argsort()[RIVALS * torch.arange(words) + best // LABELS], best % LABELS])
    allowed = torch.ones(BANDS, LABELS, dtype=torch.bool)
    return Contest(inputs[order], evidence[order], allowed, bands.bincount(minlength=BANDS), order // RIVALS, gold)


def loss_of(contest, scale, weights):
    by_arc = weights[torch.arange(BANDS).repeat_interleave(contest.cell_sizes)]
    scores = scale * contest.evidence + torch.einsum("ai,ail->al", contest.inputs, by_arc)
    by_word = scores[contest.words.argsort()].view(contest.gold.shape[1], -1)
    return by_word.logsumexp(1).sum() - scores[tuple(contest.gold)].sum()


def test_the_slopes_are_autograds():
    contest = drawn(50, 0)
    scale, weights = torch.tensor(1.3, requires_grad=True), torch.full((BANDS, INPUTS + 1, LABELS), 0.01)
    weights[:, :, 1] *= -2
    slopes = torch.zeros_like(weights)
    found = contest.slopes(1.3, weights, slopes)
    (loss := loss_of(contest, scale, weights.requires_grad_())).backward()
    assert found == pytest.approx((loss.item(), scale.grad.item()), rel=1e-4)
    torch.testing.assert_close(slopes, weights.grad, atol=1e-2, rtol=1e-3)


def test_many_words_come_near_the_truth_and_few_do_no_harm():
    unseen = drawn(5000, 1)
    truth = torch.cat([TRUE_WEIGHTS / torch.logspace(-0.5, 1.5, INPUTS)[:, None], torch.zeros(1, LABELS)])
    truth[-1] = -3 * truth.sum(0)
    best, untouched = (
        loss_of(unseen, 2, truth.expand(BANDS, -1, -1)),
        loss_of(unseen, 1, 0 * truth.expand(BANDS, -1, -1)),
    )
    kept, restored = Contests(io.BytesIO()), Contests(io.BytesIO())
    for seed in (2, 3):
        kept.append(drawn(10_000, seed))
    restored.restore(kept.state())
    many, few = (loss_of(unseen, x.scale, x.weights.float()) for x in map(fit_correction, (restored, [drawn(20, 4)])))
    assert best < many < best + 0.1 * (untouched - best)
    assert few < untouched


def test_a_discriminant_is_the_textbooks():
    random = np.random.default_rng(0)
    classes = random.choice(3, 20_000, p=[0.6, 0.3, 0.1])
    profiles = 5 + random.normal(size=(3, 6))[classes] + random.normal(size=(len(classes), 6)) * [1, 1, 2, 2, 3, 3]
    means = np.array([profiles[classes == each].mean(0) for each in range(3)])
    precision = np.linalg.inv(np.cov((profiles - means[classes]).T))
    expected = torch.from_numpy(profiles @ precision @ means.T - (means @ precision * means).sum(1) / 2).float()

    given = torch.from_numpy(profiles).float()
    correlations = Correlations(given[0], 3)
    correlations.update(given, torch.eye(3)[classes])
    found = correlations.discriminant([slice(0, 3)], correlations.mean)(given)
    torch.testing.assert_close(found.softmax(1), expected.softmax(1), atol=0.01, rtol=0)

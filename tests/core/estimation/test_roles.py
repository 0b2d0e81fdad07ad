import numpy as np
import torch
from scipy import linalg

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import roles
from ipbp_core.estimation.correlations import canonical_directions

LABELS = ["root", "nsubj", "obj", "det"]
GROUPS = ["governor left", "governor right", "left dependent", "right dependent", "governor's label"]


def test_a_role_names_the_words_label_its_dependents_and_its_governor():
    tree = Tree((2, 0, 4, 2), ("nsubj", "root", "det", "obj"))  # Owls hunt the mice
    found = [{(GROUPS[x], LABELS[y]) for x, y in word.view(5, 4).nonzero()} for word in roles(tree, LABELS)]
    assert found == [
        {("governor right", "nsubj"), ("governor's label", "root")},
        {("governor left", "root"), ("left dependent", "nsubj"), ("right dependent", "obj")},
        {("governor right", "det"), ("governor's label", "obj")},
        {("governor left", "obj"), ("left dependent", "det"), ("governor's label", "root")},
    ]


def test_the_directions_reach_the_cosines_of_the_principal_angles():
    random = np.random.default_rng(0)
    role = random.normal(size=(6000, 4))
    profile = 5 + role * [2, 1, 0.5, 0.2] @ random.normal(size=(4, 9)) + random.normal(size=(6000, 9))
    directions = canonical_directions(torch.tensor(profile).float(), torch.tensor(role), 3).numpy()
    role -= role.mean(0)
    profile -= profile.mean(0)
    reached = [np.cos(linalg.subspace_angles(each[:, None], role))[0] for each in (profile @ directions).T]
    np.testing.assert_allclose(reached, sorted(np.cos(linalg.subspace_angles(profile, role)))[:0:-1], atol=2e-3)

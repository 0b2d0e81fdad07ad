"""The matcher against two independent ones: every assignment tried in plain Python, and the package `udsearch`."""

import io
import itertools
import pickle
import random
import re
from dataclasses import dataclass, field

import pytest
import udsearch

from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.pattern import Pattern, PatternError
from ipbp_core.corpus.treebank import read_treebank, sample_treebank
from ipbp_core.errors import InputError, LimitError
from ipbp_core.settings import Settings
from tests import grammar

VALUES = {
    "upos": ["NOUN", "VERB", "DET"],
    "lemma": ["a", "ab", "é"],
    "form": ["a", "Ab", "b"],
    "Number": ["Sing", "Plur"],
    "Number__psor": ["Plur", "Sing"],
}
LABELS = ["nsubj", "nsubj:pass", "obj", "obl:agent"]


@dataclass
class Word:
    place: int
    governor: int | None = None
    label: str | None = None
    features: dict = field(default_factory=dict)
    entities: tuple = ()


def random_sentence(rng):
    """With its ROOT."""
    order = rng.sample(range(1, (size := rng.randint(1, 6)) + 1), size)
    governors = {word: rng.choice(order[:at]) if at else 0 for at, word in enumerate(order)}
    words = [Word(0)]
    for place in range(1, size + 1):
        features = {name: rng.choice(x) for name, x in VALUES.items() if name == "form" or rng.random() < 0.8}
        label = rng.choice(LABELS) if governors[place] else "root"
        words.append(Word(place, governors[place], label, features, tuple(x for x in "12" if rng.random() < 0.4)))
    for word in words:
        word.entities = tuple(x for x in word.entities if sum(x in other.entities for other in words) > 1)
    return words


def written(sentences):
    def row(word):
        own = word.features
        feats = "|".join(f"{x.replace('__psor', '[psor]')}={own[x]}" for x in ("Number", "Number__psor") if x in own)
        misc = word.entities and "Entity=" + "".join(f"({x})" for x in word.entities)
        cells = [word.place, own["form"], own.get("lemma"), own.get("upos"), "_", feats, str(word.governor), word.label]
        return "\t".join(str(cell or "_") for cell in [*cells, "_", misc]) + "\n"

    return "".join("".join(map(row, words[1:])) + "\n" for words in sentences)


def matcher_of(text):
    return Matcher(read_treebank(io.StringIO(text), Settings()).examples, "toy")


def found(matcher, text):
    try:
        return [(sentence, sorted(words.items())) for sentence, words in matcher.find(Pattern.read(text))]
    except PatternError as error:
        if "no word in toy" not in str(error):
            raise
        return []


def random_condition(rng):
    name = rng.choice(list(VALUES))
    some = rng.sample(VALUES[name], rng.randint(1, 2))
    return rng.choice([
        (f"{name}={'|'.join(some)}", lambda w: w.features.get(name) in some),
        (f'{name} = "{some[0]}"', lambda w: w.features.get(name) == some[0]),
        (f"{name}<>{'|'.join(some)}", lambda w: name in w.features and w.features[name] not in some),
        (name, lambda w: name in w.features),
        (f"{name}=*", lambda w: name in w.features),
        (f"!{name}", lambda w: name not in w.features),
        ('lemma=re"a.*"', lambda w: w.features.get("lemma", "").startswith("a")),
        (r'upos=re"\(NOUN\|DET\)"', lambda w: w.features.get("upos") in ("NOUN", "DET")),
        ("form=/a.?/i", lambda w: w.features.get("form") in ("a", "Ab")),
        ("entity", lambda w: bool(w.entities)),
    ])  # fmt: skip


def random_arrow(rng):
    some = rng.sample([*LABELS, "root"], rng.randint(1, 3))
    return rng.choice([
        ("->", lambda label: True),
        (f"-[{'|'.join(some)}]->", lambda label: label in some),
        (f"-[^{'|'.join(some)}]->", lambda label: label not in some),
        ("-[1=nsubj|obl]->", lambda label: label in ("nsubj", "nsubj:pass", "obl:agent")),
        ("-[1=nsubj, !2]->", lambda label: label == "nsubj"),
        ("-[2<>pass]->", lambda label: label == "obl:agent"),
        ('-[re"o.*"]->', lambda label: label[0] == "o"),
    ])  # fmt: skip


def random_clause(rng, names):
    """Its text, its test on the named words and their sentence, and the word that it lets be ROOT."""
    a, b = rng.sample(names, 2)
    (one, meets), (two, meets_too), (arrow, labelled) = random_condition(rng), random_condition(rng), random_arrow(rng)
    f, g = rng.choice([("Number", "Number"), ("Number", "Number__psor"), ("lemma", "form")])
    n = rng.randint(1, 2)

    def governs(governor, word):
        return word.governor == governor.place and labelled(word.label)

    def is_above(upper, word, s):
        return word.governor is not None and (word.governor == upper.place or is_above(upper, s[word.governor], s))

    def values(m):
        return {m[a].features.get(f), m[b].features.get(g)}

    return rng.choice([
        *[(f"{a} {arrow} {b}", lambda m, s: governs(m[a], m[b]), a)] * 5,
        (f"e: {a} {arrow} {b}", lambda m, s: governs(m[a], m[b]), a),
        (f"{a} {arrow} *", lambda m, s: any(governs(m[a], word) for word in s), a),
        (f"* {arrow} {b}", lambda m, s: any(governs(word, m[b]) for word in s), None),
        (f"{a} ->> {b}", lambda m, s: is_above(m[a], m[b], s), None),
        (f"{a} [{one}]", lambda m, s: meets(m[a]), None),
        (f"{a} [{one}, {two}]", lambda m, s: meets(m[a]) and meets_too(m[a]), None),
        (f"{a} [{one}] | [{two}]", lambda m, s: meets(m[a]) or meets_too(m[a]), None),
        (f"{a}.upos = NOUN|DET", lambda m, s: m[a].features.get("upos") in ("NOUN", "DET"), None),
        (f"{a} < {b}", lambda m, s: m[a].place + 1 == m[b].place, None),
        (f"{a} > {b}", lambda m, s: m[a].place == m[b].place + 1, None),
        (f"{a} << {b}", lambda m, s: m[a].place < m[b].place, None),
        (f"{a} >> {b}", lambda m, s: m[a].place > m[b].place, None),
        (f"length({a},{b}) > {n}", lambda m, s: abs(m[a].place - m[b].place) > n, None),
        (f"length({a},{b}) <= {n}", lambda m, s: abs(m[a].place - m[b].place) <= n, None),
        (f"delta({a},{b}) = -{n}", lambda m, s: m[b].place - m[a].place == -n, None),
        (f"{a}.{f} = {b}.{g}", lambda m, s: None not in values(m) and len(values(m)) == 1, None),
        (f"{a}.{f} <> {b}.{g}", lambda m, s: None not in values(m) and len(values(m)) == 2, None),
        (f"{a}.entity = {b}.entity", lambda m, s: bool(set(m[a].entities) & set(m[b].entities)), None),
    ])  # fmt: skip


def assignments(sentence, names, clauses, given):
    free = [word for word in sentence if word not in given.values()]
    for words in itertools.permutations(free, len(names)):
        new = dict(zip(names, words, strict=True))
        may_be_root = {name for _, _, name in clauses}
        rootless = all(word.place or name in may_be_root for name, word in new.items())
        if rootless and all(holds(given | new, sentence) for _, holds, _ in clauses):
            yield given | new


def block_text(kind, names, clauses):
    return f"{kind} {{ {'; '.join([*(f'{name} []' for name in names), *(text for text, _, _ in clauses)])} }}"


@pytest.mark.parametrize("seed", range(4))
def test_matches_are_those_of_trying_every_assignment(seed):
    rng = random.Random(seed)
    sentences = [random_sentence(rng) for _ in range(25)]
    matcher, matched = matcher_of(written(sentences)), 0
    for _ in range(80):
        names = list("ABC")[: rng.randint(2, 3)]
        clauses = [random_clause(rng, names) for _ in range(rng.randint(1, 3))]
        filters = []
        for _ in range(rng.choice([0, 1, 1, 2])):
            own = list("XY")[: rng.choice([0, 1, 1, 2])]
            inner = [random_clause(rng, names + own) for _ in range(rng.randint(1, 2))]
            filters.append((rng.choice(["with", "without", "without"]), own, inner))
        text = "\n".join(block_text(*block) for block in [("pattern", names, clauses), *filters])
        expected = [
            (number, sorted((name, word.place) for name, word in match.items()))
            for number, sentence in enumerate(sentences)
            for match in assignments(sentence, names, clauses, {})
            if all(any(assignments(sentence, own, inner, match)) == (kind == "with") for kind, own, inner in filters)
        ]
        assert found(matcher, text) == expected, text
        matched += bool(expected)
    assert matched > 40


@pytest.mark.parametrize("seed", range(2))
def test_matches_are_those_of_udsearch(seed):
    rng = random.Random(seed)
    text = written([random_sentence(rng) for _ in range(60)])
    matcher, sentences, matched = matcher_of(text), udsearch.parse_conllu(text), 0
    for _ in range(80):
        names, ours, theirs = list("ABCD")[: rng.randint(2, 4)], [], []
        for at, name in enumerate(names):
            feature = rng.choice(["upos", "lemma", "Number"])
            condition = f"{feature}={'|'.join(rng.sample(VALUES[feature], 2))}"
            ours.append(f"{name} [{condition}]")
            theirs.append(f"{name}: [{condition}]")
            if at and rng.random() < 0.7:
                governor, labels = rng.choice(names[:at]), "|".join(rng.sample(LABELS, 3))
                ours.append(f"{governor} -[{labels}]-> {name}")
                theirs[-1] += f" -{labels}-> {governor}"
        ours.append(order := " << ".join(rng.sample(names, 2)))
        theirs.append(order)
        pattern = f"pattern {{ {'; '.join(ours)} }}"
        if rng.random() < 0.5:  # udsearch lets a negated word be any, as `*` does
            governor, label = rng.choice(names), rng.choice(LABELS)
            pattern += f" without {{ {governor} -[{label}]-> * }}"
            theirs.append(f"!X: [] -{label}-> {governor}")
        structure = udsearch.parse_structural("\n".join(theirs))
        expected = [
            (number, sorted((name, int(token.id)) for name, token in match.items()))
            for number, sentence in enumerate(sentences)
            for match in udsearch.match_structural(structure, sentence)
        ]
        assert found(matcher, pattern) == sorted(expected), pattern
        matched += bool(expected)
    assert matched > 40


@pytest.fixture(scope="module")
def samples():
    return Matcher(sample_treebank().examples, "samples")


@pytest.mark.parametrize(
    ("text", "line", "column", "said"),
    [
        ("", 1, 1, "ends too soon. Expected pattern"),
        ("V -[obj]-> O", 1, 1, "Expected pattern { … }"),
        ("pattern { }", 1, 1, "names no word"),
        ("pattern { V -[obj]-> O", 1, 23, "ends too soon. Expected another clause or “}”"),
        ("pattern {\r\n  V -[obj]> O }", 2, 10, "“]->”"),
        ("pattern { V [lemma=“be”] }", 1, 20, "straight quotes"),
        ("% a comment\npattern { V -> O; O << N }", 2, 24, "no word is called N"),
        ("pattern { V -> V }", 1, 16, "both sides"),
        ("pattern { * -> * }", 1, 16, "both sides"),
        ("pattern { V -[label=obj]-> O }", 1, 15, "1 and 2"),
        ('pattern { V [form=re"[a"] }', 1, 19, "faulty"),
        ('pattern { V [form=re"((a{999}){999}){999}"] }', 1, 19, "cannot hold"),
        ("pattern { V -> O; eval(V,O) = 1 }", 1, 19, "no function eval"),
        ("pattern { __import__('os').system('true') }", 1, 22, "cannot stand here"),
        ("pattern { V [number=Sing] }", 1, 14, "samples has no feature number. Did you mean Number?"),
        ("pattern { V -> O; V.Evident = O.Evident }", 1, 21, "no feature Evident. It has form, lemma, upos"),
        ("pattern { V [upos=VREB] }", 1, 19, "Did you mean VERB?"),
        ("pattern { V -[nsbj]-> S }", 1, 15, "Did you mean nsubj?"),
    ],
)
def test_a_mistake_is_pointed_to(samples, text, line, column, said):
    with pytest.raises(PatternError, match=re.escape(said)) as raised:
        samples.find(Pattern.read(text))
    assert raised.value.spot[1:3] == (line, column)
    assert str(pickle.loads(pickle.dumps(raised.value))).startswith(f"Line {line}, column {column} of the pattern: ")


def test_what_a_treebank_lacks_is_only_noted_if_a_match_can_do_without(samples):
    matches = samples.find(Pattern.read("pattern { V -[nsubj|csubj]-> S; S [!Polite] } without { V -[expl]-> E }"))
    assert len(matches) == len(samples.find(Pattern.read("pattern { V -[nsubj]-> S }"))) > 0
    assert [name in note for name, note in zip(["csubj", "Polite", "expl"], matches.notes, strict=True)] == [True] * 3
    with pytest.raises(InputError, match="matches nothing in samples"):
        samples.find(Pattern.read("pattern { V -[det]-> D; V << D }")).required()


def test_a_pair_counts_once_however_many_matches_name_it(samples):
    matches = samples.find(Pattern.read("pattern { V -[nsubj]-> S; N [upos=NOUN] }"))
    pairs = [(sentence, words["S"], words["V"]) for sentence, words in matches.distinct("S", "V")]
    assert pairs == sorted({(sentence, words["S"], words["V"]) for sentence, words in matches})
    assert len(pairs) < len(matches)


def test_a_pattern_that_would_take_too_long_is_refused(monkeypatch):
    matcher = matcher_of(grammar.conllu(grammar.sentences(300)) + grammar.conllu([[("a" * 60, 0, "root")]]))
    with pytest.raises(LimitError, match="would take too long"):
        matcher.find(Pattern.read("pattern { A []; B []; C []; D []; E []; F []; G [] }"))
    monkeypatch.setattr("ipbp_core.corpus.matching._EXPRESSION_SECONDS", 0.1)
    with pytest.raises(PatternError, match="takes too long"):
        matcher.find(Pattern.read("pattern { A [form=/(a|aa)+(a|aa)+\\1[bc]/] }"))
    with pytest.raises(LimitError, match="characters"):
        Pattern.read("pattern { A [] }" * 200)

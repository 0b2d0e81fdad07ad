"""Minimal pairs from a treebank: one word of each match gets another value of a feature, as in MultiBLiMP."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from ipbp_core.corpus.annotation import text_of
from ipbp_core.corpus.lexicon import SLIP, Lexicon, cased_like, features_of, spelling
from ipbp_core.corpus.matching import Matcher, Matches
from ipbp_core.corpus.minimal_pairs import BY_RULE, MinimalPair, PairSource, Paradigm, tidy_sentence
from ipbp_core.corpus.pair_layouts import BLIMP_FIELDS
from ipbp_core.corpus.pattern import Pattern
from ipbp_core.corpus.sentence import base_label
from ipbp_core.corpus.treebank import Example, PathLike, Treebank, read_treebank
from ipbp_core.declaration import with_keywords
from ipbp_core.errors import InputError, LimitError, counted, first_few, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.names import AgreementName
from ipbp_core.options import MakePairsOptions
from ipbp_core.pausing import pause
from ipbp_core.settings import Settings
from ipbp_core.staging import staged
from ipbp_core.tabular import Rows, Tabular

READY: dict[AgreementName, tuple[str, str, str, str]] = {
    "subject-verb": ("pattern { V -[1=nsubj]-> S }", "V", "S", "the verb"),
    "determiner-noun": (
        "pattern { N -[1=det]-> D; N [upos=NOUN] }\nwithout { N -[1=conj|nummod]-> * }",
        "D",
        "N",
        "the determiner",
    ),
    "adjective-noun": (
        "pattern { N -[1=amod]-> A; N [upos=NOUN] }\nwithout { N -[1=conj|nummod]-> * }",
        "A",
        "N",
        "the adjective",
    ),
}
"""Each has its pattern, the word to change, the word that it agrees with, and what to call the first."""

_MOST_MATCHES = 200_000
_TRIED_MATCHES = 5_000


class MadePair(Frozen):
    good: str
    bad: str
    form: str
    """The word that was changed, as the good sentence has it."""
    new_form: str
    value: str
    new_value: str
    agrees_with: str | None
    """The word that it agreed with."""
    place: str
    """The good sentence's file and line."""


class MadePairs(Frozen, Tabular, PairSource):
    """They were made by rule, and no person has checked them. `Probe.score_pairs` and `study_pairs` take them."""

    name: str
    """A name for their file."""
    treebank: str
    pattern: str
    change: str
    agrees_with: str | None
    """Null if no other word of the pattern has the feature."""
    feature: str
    label: str | None
    """That of the arc which most often joins the two words, for the study `pairs`."""
    matches: int
    made: int
    """How many different pairs the matches gave. With a `limit`, `pairs` is a sample of them."""
    dropped: dict[str, int]
    """How many matches gave no pair, for each reason."""
    pairs: tuple[MadePair, ...]
    summary: str
    notes: tuple[str, ...]

    def to_jsonl(self) -> str:
        """With BLiMP's keys. Each line says how it was made."""
        lines = (
            dict(zip(BLIMP_FIELDS, (pair.good, pair.bad), strict=True))
            | pair.model_dump(exclude={"good", "bad"})
            | {"feature": self.feature, "note": BY_RULE}
            for pair in self.pairs
        )
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write them as JSON Lines."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".jsonl":
            raise InputError(f"Pairs are written as JSON Lines. Give a name that ends in .jsonl, and not {path.name}.")
        if path.is_dir() or (path.exists() and not overwrite):
            raise InputError(f"{path} exists. Choose another file, or give --overwrite, or overwrite=True.")
        try:
            with staged(path, replace=overwrite) as new:
                new.write_bytes(self.to_jsonl().encode())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file.") from None

    def _paradigm(self) -> Paradigm:
        return Paradigm(self.name, tuple(MinimalPair(x.good, x.bad, x.place) for x in self.pairs), notes=(BY_RULE,))

    def _rows(self) -> Rows:
        return (dict(pair, feature=self.feature) for pair in self.pairs)

    def _notes(self) -> list[str]:
        return [self.summary, *self.notes]


@with_keywords("treebank")
def make_pairs(options: MakePairsOptions) -> MadePairs:
    """Minimal pairs from a treebank, for a ready kind of agreement or for a pattern. It needs no model."""
    text, change, agrees_with, called = (
        READY[options.agreement]
        if options.agreement
        else (str(options.pattern), str(options.change), options.agrees_with, None)
    )
    pattern = Pattern.read(text)
    if agrees_with:
        pattern.pair((change, agrees_with))
    pattern.require_name(change)
    treebank = read_treebank(options.treebank, options.settings or Settings.read(), strict=options.strict)
    feature = options.feature.replace("[", "__").rstrip("]")
    _require_annotation(treebank, feature)
    matches = Matcher(treebank.examples, treebank.name).find(pattern).required()
    agrees_with = agrees_with or _likeliest_partner(matches, treebank.examples, change, feature)
    matches = matches.distinct(*filter(None, (change, agrees_with)))
    if len(matches) > _MOST_MATCHES:
        raise LimitError(
            f"The pattern has {len(matches):,} matches, and pairs can be made from {_MOST_MATCHES:,}. Join its words "
            "by an arc, or narrow them down."
        )

    maker = _Maker(treebank.examples, feature, options.max_words)
    made = maker.pairs(matches, change, agrees_with)
    dropped = dict(maker.dropped.most_common())
    gave = f"The pattern has {len(matches):,} {'match' if len(matches) == 1 else 'matches'} in {treebank.name}"
    if not made:
        reasons = "; ".join(f"in {count:,}, {reason}" for reason, count in dropped.items())
        raise InputError(f"{gave}, and none gives a pair: {reasons}. Choose another feature, or a larger treebank.")
    kept = sorted(random.Random(options.seed).sample(range(len(made)), min(options.limit or len(made), len(made))))
    sample = f" These are a random {len(kept):,} of them." if len(kept) < len(made) else ""
    changed = called or (f"{change}, which agrees with {agrees_with}," if agrees_with else change)
    notes = [BY_RULE, *matches.notes]
    if not agrees_with:
        notes.append(f"No other word of the pattern has {feature}, so the changed sentences may well be good ones.")
    return MadePairs(
        name=f"{PurePath(treebank.name).name.partition('.')[0][:40]}-{options.agreement or 'pattern'}-{feature}.jsonl",
        treebank=treebank.name,
        pattern=text,
        change=change,
        agrees_with=agrees_with,
        feature=feature,
        label=max(maker.labels, key=maker.labels.__getitem__, default=None),
        matches=len(matches),
        made=len(made),
        dropped=dropped,
        pairs=tuple(made[at] for at in kept),
        summary=f"{gave}. Changing the {feature} of {changed} gives {counted(len(made), 'pair')}.{sample}",
        notes=tuple(notes),
    )


def _require_annotation(treebank: Treebank, feature: str) -> None:
    tags = {tag for example in treebank.examples for tag in example.tags}
    known = sorted({name for tag in tags for name in features_of(tag._replace(upos=""))})
    if feature not in known:
        has = f"It has {first_few(known, 40)}." if known else "Its column FEATS is empty."
        raise InputError(f"{treebank.name} has no feature {quoted(feature)}, so that cannot be changed. {has}")
    if all(tag.lemma == "_" for tag in tags):
        raise InputError(f"{treebank.name} has no lemmas, so a word's other forms cannot be found. Choose another.")


def _likeliest_partner(matches: Matches, examples: Sequence[Example], change: str, feature: str) -> str | None:
    """Of the other words with the feature, the one that is most often its subject, joined to it, or of its value."""
    signs: Counter[str] = Counter()
    for sentence, words in islice(matches, _TRIED_MATCHES):
        example = examples[sentence]
        own = _values(example, words[change], feature)
        for name, word in words.items():
            if name != change and (values := _values(example, word, feature)):
                is_joined = bool(_label_between(example, word, words[change]))
                signs[name] += (values == own) + is_joined + _is_subject(example, word, words[change])
    return max(signs, key=signs.__getitem__, default=None)


def _values(example: Example, word: int, feature: str) -> frozenset[str]:
    return features_of(example.tags[word - 1]).get(feature, frozenset()) if word else frozenset()


def _is_subject(example: Example, word: int, verb: int) -> bool:
    """The verb may be its clause's predicate, or that one's auxiliary or copula."""
    if not word or base_label(example.tree.labels[word - 1]) != "nsubj":
        return False
    predicate = example.tree.governors[word - 1]
    return verb == predicate or verb in _dependents(example, predicate, "aux", "cop")


def _label_between(example: Example, one: int, other: int) -> str | None:
    for word, governor in ((one, other), (other, one)):
        if word and (example.tree.governors[word - 1] == governor or _is_subject(example, word, governor)):
            return base_label(example.tree.labels[word - 1])
    return None


def _dependents(example: Example, word: int, *labels: str) -> list[int]:
    arcs = enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1)
    return [at for at, (governor, label) in arcs if governor == word and base_label(label) in labels]


class _NoPairError(Exception):
    """Its argument says why a match gives no pair."""


class _Site(NamedTuple):
    """A word to change, and the word that it agrees with."""

    example: Example
    word: int
    partner: int | None
    label: str | None


class _Maker:
    def __init__(self, examples: Sequence[Example], feature: str, max_words: int | None) -> None:
        self._examples = examples
        self._feature = feature
        self._max_words = max_words
        self._lexicon = Lexicon(examples)
        self._seen_with: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For a partner's form, the values of the words that go with it. `staff` is singular, and can take `are`."""
        self.dropped: Counter[str] = Counter()
        self.labels: Counter[str] = Counter()

    def pairs(self, matches: Matches, change: str, agrees_with: str | None) -> list[MadePair]:
        made: dict[tuple[str, str], MadePair] = {}
        for site in list(self._sites(matches, change, agrees_with)):
            pause()
            try:
                made |= {(pair.good, pair.bad): pair for pair in self._pairs_at(site)}
                self.labels.update(filter(None, [site.label]))
            except _NoPairError as reason:
                self.dropped[str(reason)] += 1
        return list(made.values())

    def _sites(self, matches: Matches, change: str, agrees_with: str | None) -> Iterator[_Site]:
        for sentence, words in matches:
            pause()
            example, word, partner = (
                self._examples[sentence],
                words[change],
                words[agrees_with] if agrees_with else None,
            )
            label = _label_between(example, word, partner) if partner else None
            try:
                if partner and label == "nsubj":
                    word, partner = self._with_finite_verb(example, word, partner, words)
            except _NoPairError as reason:
                self.dropped[str(reason)] += 1
                continue
            if partner:
                self._seen_with[spelling(example.words[partner - 1])].update(_values(example, word, self._feature))
            yield _Site(example, word, partner, label)

    def _with_finite_verb(self, example: Example, one: int, other: int, named: Mapping[str, int]) -> tuple[int, int]:
        """A subject and its verb, with the word that agrees in the verb's place."""
        subject, verb = (one, other) if _is_subject(example, one, other) else (other, one)
        predicate = example.tree.governors[subject - 1]
        if _dependents(example, subject, "conj"):
            raise _NoPairError("the subject is conjoined")
        if _dependents(example, predicate, "expl"):
            raise _NoPairError("the clause has an expletive")
        own, theirs = (_values(example, word, self._feature) for word in (subject, predicate))
        if example.tags[predicate - 1].upos in ("NOUN", "PROPN", "PRON") and own and theirs and own != theirs:
            raise _NoPairError(f"a copula could agree with the predicate, which has another {self._feature}")
        verbs = [predicate, *_dependents(example, predicate, "aux", "cop")]
        finite = [x for x in verbs if "Fin" in _values(example, x, "VerbForm") or _values(example, x, "Mood")]
        if self._feature not in ("Number", "Person") or {*finite} & {*named.values()} - {predicate}:
            # A participle or an adjective agrees in gender, and a pattern that names the auxiliary means what it says.
            finite = [verb]
        if len(finite) != 1:
            raise _NoPairError("the clause has no finite verb, or has several")
        return (subject, finite[0]) if subject == one else (finite[0], subject)

    def _pairs_at(self, site: _Site) -> list[MadePair]:
        example, word, partner, _ = site
        feature = self._feature
        if len(values := _values(example, word, feature)) != 1:
            raise _NoPairError(f"the word to change does not mark {feature}")
        if partner is not None and _values(example, partner, feature) != values:
            raise _NoPairError(f"the word that it agrees with has another {feature}, or none")
        if self._max_words and len(example.words) > self._max_words:
            raise _NoPairError("the sentence is too long")
        if any("Typo" in features_of(tag) for tag in example.tags):
            raise _NoPairError("the sentence has a typo")
        beside = features_of(example.tags[partner - 1]) if partner else {}
        outcomes = [
            self._pair(site, min(values), value, cased_like(example.words[word - 1], form))
            for value, form in self._lexicon.other_forms(example.tags[word - 1], feature, beside).items()
        ]
        if not (pairs := [each for each in outcomes if isinstance(each, MadePair)]):
            raise _NoPairError(next(iter(outcomes), "the treebank has no other form of the word"))
        return pairs

    def _pair(self, site: _Site, value: str, new_value: str, form: str) -> MadePair | str:
        """Or else why the sentence with this form is not surely bad."""
        example, word, partner, _ = site
        feature, lexicon = self._feature, self._lexicon
        tag, old = example.tags[word - 1], example.words[word - 1]
        beside = {**features_of(tag), **(features_of(example.tags[partner - 1]) if partner else {})}
        if spelling(form) == spelling(old):
            return "the other form is the same"
        if lexicon.can_have(form, tag.upos, feature, value, beside):
            return f"the other form can also have the old {feature}"
        other = example.words[partner - 1] if partner else None
        if partner and other:
            upos = example.tags[partner - 1].upos
            seen = self._seen_with[spelling(other)]
            if lexicon.can_have(other, upos, feature, new_value, {}) or seen[new_value] > SLIP * seen.total():
                return f"the word that it agrees with can also have the new {feature}"
        if not (bad := lexicon.with_form(example, word, form)):
            return "the word is written together with its neighbour, or would be"
        return MadePair(
            good=tidy_sentence(text_of(example.tokens)),
            bad=tidy_sentence(bad),
            form=old,
            new_form=form,
            value=value,
            new_value=new_value,
            agrees_with=other,
            place=example.place,
        )

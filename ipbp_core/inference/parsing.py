"""Sentences to their trees and arc probabilities, with the reasons to trust them less."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from jaxtyping import Float

from ipbp_core.compute.passes import Accumulator
from ipbp_core.corpus.annotation import tags_in, tokens_in, unspaced_words
from ipbp_core.corpus.conllu import Annotated
from ipbp_core.corpus.rows import rows_of
from ipbp_core.corpus.sentence import Sentence, Tree, is_right_to_left, main_script, with_subtype
from ipbp_core.decoding.parser import Decoded
from ipbp_core.inference.runtime import Runtime
from ipbp_core.languages import language_name, language_names, own_name
from ipbp_core.model_record import applied_note
from ipbp_core.names import UNTAGGED, DecoderName
from ipbp_core.pooling.method import Method
from ipbp_core.record import UNCALIBRATED, ProbeRecord
from ipbp_core.results.parses import Attachment, MultiwordToken, Parse, ParsedSentence, Word, whole_conllu
from ipbp_core.text.sentences import LINES_HINT

logger = logging.getLogger(__name__)

_WELL_CALIBRATED = 0.05
_NAMED_LANGUAGES = 4
_NAMED_LABELS = 20
_ONE_WRITING_SYSTEM = {"Han", "Hiragana", "Katakana"}


class Parsing:
    """Sentences that the model is known to take, with the way to read them. A server parses them in its own batches."""

    def __init__(
        self,
        probe: str,
        runtime: Runtime,
        sentences: Sequence[Sentence],
        method: Method,
        decoder: DecoderName,
        suggested: str | None,
    ) -> None:
        method = method.for_probe(runtime.record)
        self.sentences = sentences
        self._probe = probe
        self._runtime = runtime
        self._method = method
        self._suggested = suggested
        self._scorer = runtime.scorer(sentences, layers=method.layers_needed)
        self._parser = runtime.parser(method, decoder)
        self.model = self._scorer.model

    def is_like(self, other: "Parsing") -> bool:
        """Whether either can parse the other's sentences."""
        return (self.model, self._method, self._parser.decoder) == (other.model, other._method, other._parser.decoder)

    def whole(self, *, progress: bool = False) -> Parse:
        return self.result(self.parse(self.sentences, progress=progress))

    def parse(self, sentences: Sequence[Sentence], *, progress: bool = False) -> list[ParsedSentence]:
        scorer = replace(self._scorer, progress=progress)
        parsed: dict[int, ParsedSentence] = {}
        for indices, batch in scorer([sentence.words for sentence in sentences], "Parsing"):
            for index, decoded in zip(indices, self._parser.parse(batch), strict=True):
                parsed[index] = _parsed(sentences[index], self.model.pieces(sentences[index].words), decoded)
        return [parsed[index] for index in range(len(sentences))]

    def conllu(self) -> str:
        """As `whole().to_conllu()`. It keeps only the arcs, so it needs little memory and a job can resume it."""
        labels = self._parser.labels
        parser = replace(self._parser, temperature=None)
        sizes = [len(sentence.words) for sentence in self.sentences]
        arcs = Accumulator(torch.zeros(sum(sizes), 4, dtype=torch.int32))
        by_sentence = arcs.tensor.split(sizes)
        for indices, batch in self._scorer([sentence.words for sentence in self.sentences], "Parsing", arcs):
            for index, decoded in zip(indices, parser.parse(batch), strict=True):
                by_sentence[index].copy_(
                    torch.from_numpy(np.vstack([decoded.governors, decoded.labels, decoded.tags]).T)
                )

        def annotated(sentence: Sentence, own: torch.Tensor) -> Annotated:
            governors, chosen, *places = own.T.tolist()
            upos, subtypes = zip(*parser.named(places), strict=True)
            whole = tuple(with_subtype(labels[at], subtype) for at, subtype in zip(chosen, subtypes, strict=True))
            return Annotated(sentence.conllu, Tree(tuple(governors), whole), upos)

        return whole_conllu(list(map(annotated, self.sentences, by_sentence)), self.result(()).origin, self.notes)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return _cautions(self._runtime, self.sentences, self._method, self._parser.decoder, self._suggested)

    def result(self, parsed: Sequence[ParsedSentence]) -> Parse:
        return Parse(
            applied_to=self._runtime.applied_to,
            sentences=tuple(parsed),
            probe=self._probe,
            decoder=self._parser.decoder,
            precision=self.model.precision,
            notes=self.notes,
            suggested_probe=self._suggested,
            **self._method.origin,
        )


def _parsed(sentence: Sentence, pieces: Sequence[tuple[str, ...]], decoded: Decoded) -> ParsedSentence:
    candidates = decoded.candidates
    marginals = decoded.marginals

    def arc(word: int, governor: int) -> dict[str, Any]:
        probability = None if marginals is None else round(marginals.item(word - 1, governor), 4)
        return {"head": governor, "deprel": candidates.label(word, governor), "probability": probability}

    ranked = candidates.scores if marginals is None else marginals
    likeliest = (-ranked).argsort()[:, :3].tolist()  # the word itself and its governor may be among them
    labelled = decoded.label_probabilities
    tags = decoded.parser.named(decoded.tags.tolist())
    rows = rows_of(sentence.conllu)
    given = [tag.upos for tag in tags_in(rows)]
    words = []
    for word, (form, governor) in enumerate(zip(sentence.words, decoded.governors, strict=True), 1):
        others = (other for other in likeliest[word - 1] if other not in (word, governor))
        own = arc(word, governor)
        upos, subtype = tags[word - 1]
        words.append(
            Word(
                id=word,
                form=form,
                pieces=pieces[word - 1],
                runner_up=next((Attachment(**arc(word, other)) for other in others), None),
                label_probability=None if labelled is None else round(labelled.item(word - 1), 4),
                upos=given[word - 1] if given and given[word - 1] != UNTAGGED else upos,
                subtype=own["deprel"].partition(":")[2] or subtype,
                **own,
            )
        )
    tokens = tokens_in(rows, sentence.words)
    return ParsedSentence(
        words=tuple(words),
        right_to_left=is_right_to_left(sentence.words),
        multiword_tokens=MultiwordToken.among(tokens),
        no_space_after=unspaced_words(tokens),
        language=sentence.language,
        set_aside=sentence.set_aside,
        source=sentence.conllu,
    )


def arc_probabilities(
    runtime: Runtime, sentence: Sentence, method: Method, decoder: DecoderName
) -> Float[np.ndarray, "dependent governor"] | None:
    """An array has no place for a parse's notes, so they are logged."""
    parser = runtime.parser(method, decoder)
    [decoded] = parser.parse([runtime.scores_of(sentence, method.layers_needed)])
    for note in _cautions(runtime, [sentence], method, decoder):
        logger.warning("%s", note)
    return decoded.marginals


def _cautions(
    runtime: Runtime, sentences: Sequence[Sentence], method: Method, decoder: DecoderName, suggested: str | None = None
) -> tuple[str, ...]:
    record = runtime.record
    return (
        *([applied_note(record.model, runtime.applied_to)] if runtime.applied_to else []),
        *text_notes(sentences, record, suggested),
        *record.notes_on(method.orientation_for(record)),
        *_calibration_notes(record, method, decoder),
    )


def _calibration_notes(record: ProbeRecord, method: Method, decoder: DecoderName) -> list[str]:
    fitted = record.under(method.orientation_for(record))
    if not fitted.temperatures:
        return [UNCALIBRATED]
    if method.heads:
        untagged = " Tags and subtypes need all heads too." if record.tagset else ""
        return [f"The temperature was set for all heads, so with only some there are no probabilities.{untagged}"]
    if not method.is_as_fitted(record.settings.budget):
        return ["The temperature was set for the default settings, so under these there are no probabilities."]
    held_out = fitted.held_out
    accuracy = held_out.find(method.pooling, decoder) if held_out else None
    error = max(accuracy.calibration_error or 0, accuracy.labelled_calibration_error or 0) if accuracy else 0
    if held_out and error > _WELL_CALIBRATED:
        return [
            f"Probabilities under this pooling and decoder are rough: on {held_out.kind} sentences they were off by "
            f"{error:.2f} on average."
        ]
    return []


def languages_of(sentences: Sequence[Sentence]) -> list[str]:
    return list(dict.fromkeys(each.language for each in sentences if each.language))


def unfitted_languages(sentences: Sequence[Sentence], record: ProbeRecord) -> list[str]:
    """Those of the sentences that the probe was not fitted on. There are none if its own are not known."""
    return [code for code in languages_of(sentences) if record.languages and code not in record.languages]


def text_notes(sentences: Sequence[Sentence], record: ProbeRecord, suggested: str | None) -> list[str]:
    """`suggested` is the id of a probe that was fitted on the languages which this one lacks."""
    notes = []
    if unfitted := unfitted_languages(sentences, record):
        whole = all(each.language in unfitted for each in sentences)
        notes.append(
            f"{'This' if whole else 'Part of this'} text is read as {_listed(unfitted)}, and this probe was fitted on "
            f"{_listed(record.languages)}. Its accuracy and probabilities do not hold for a language that it was not "
            "fitted on." + (f" The probe {suggested} was fitted on {_listed(unfitted)}." if suggested else "")
        )
    if scripts := _unfitted_scripts([each for each in sentences if each.language not in unfitted], record):
        fitted_on = _listed(record.languages) if record.languages else record.language
        notes.append(
            f"This probe was fitted on {fitted_on or f'text in {record.script} script'}. Its accuracy and "
            f"probabilities do not hold for text in {' or '.join(scripts)} script."
        )
    if any(each.joins_lines for each in sentences):
        notes.append(f"A line with no final punctuation was joined to the next. {LINES_HINT}")
    return [*notes, *_unsure_notes(sentences), *_set_aside_notes(sentences)]


def _unsure_notes(sentences: Sequence[Sentence]) -> list[str]:
    """A single word is often a name, and says nothing of its language."""
    doubts = [
        f"Sentence {number} is read as {language_name(each.language)}, but it may be in {language_name(rival)}."
        for number, each in enumerate(sentences, 1)
        if each.language and (rival := each.rival_language) and sum(word[0].isalpha() for word in each.words) > 1
    ]
    more = f" The language of {len(doubts) - 1:,} more is unsure too." if len(doubts) > 1 else ""
    return [f"{doubts[0]}{more} If you know the language, state it."] if doubts else []


def _set_aside_notes(sentences: Sequence[Sentence]) -> list[str]:
    labels = [f"“{x.set_aside}” before sentence {number}" for number, x in enumerate(sentences, 1) if x.set_aside]
    more = f", and {len(labels) - _NAMED_LABELS:,} more" if len(labels) > _NAMED_LABELS else ""
    listed = ", ".join(labels[:_NAMED_LABELS])
    return [f"The numbers and marks of examples were set aside, and are not parsed: {listed}{more}."] if labels else []


def _listed(codes: Sequence[str]) -> str:
    return language_names(codes) if len(codes) <= _NAMED_LANGUAGES else f"{len(codes)} other languages"


def _unfitted_scripts(sentences: Sequence[Sentence], record: ProbeRecord) -> list[str]:
    """The identifier does not know every script, and a language can have two."""
    own = {record.script}
    if len(record.languages) > 1:  # the record names only the commonest script
        own |= {main_script([own_name(code)]) for code in record.languages}
    if own & _ONE_WRITING_SYSTEM:
        own |= _ONE_WRITING_SYSTEM
    scripts = {main_script(each.words) for each in sentences}
    return sorted(script for script in scripts if script and record.script and script not in own)

"""The public `Probe`."""

from collections.abc import Sequence
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Literal, get_args

from ipbp_core import catalog, storage
from ipbp_core.analysis import depth, heads
from ipbp_core.analysis.evaluation import score_model_free_controls, score_poolings
from ipbp_core.corpus.inputs import read_sentences
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.corpus.splitting import from_words, sentences_of
from ipbp_core.corpus.treebank import PathLike, read_treebank
from ipbp_core.decoding.trees import Candidates
from ipbp_core.devices import choose_device
from ipbp_core.errors import InputError, require_choice
from ipbp_core.fitting import FitOptions, fit
from ipbp_core.options import (
    DECODERS,
    DEFAULT_DECODER,
    DEFAULT_POOLING,
    DEFAULT_PROBE,
    POOLINGS,
    ROOT_FORM,
    DecoderName,
    MeasureName,
    PiecesName,
    PoolingName,
    ScoresName,
)
from ipbp_core.parses import Parse, ParsedSentence
from ipbp_core.parsing import cautions, parse_sentence
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.record import ProbeRecord
from ipbp_core.results import Evaluation, Explanation, HeadEffect, HeadScores
from ipbp_core.scores import AttentionScores, in_batches
from ipbp_core.scoring import Scorer, describe, load_model, load_probed_model, runnable
from ipbp_core.settings import Settings

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel


class Probe:
    """What one model's attention heads tell about one treebank's syntax. Get one from `load` or `fit`.

    Mutual information, densities and depth need no model. It is loaded when a sentence first needs it.
    A probe is safe to share between threads.
    """

    def __init__(self, probe_id: str, contents: storage.Contents, device: str | None, model: str | None = None) -> None:
        self.id = probe_id
        self._contents = contents
        self._device = choose_device(device)
        self._model_name = model
        self._model: AttentionModel | None = None
        self._poolings: dict[PoolingName, ExplainedPooling] = {}
        self._lock = RLock()

    def __repr__(self) -> str:
        return f"<Probe {self.id}: {self.record.model.name} on {self.record.treebank.name}>"

    @property
    def record(self) -> ProbeRecord:
        """Provenance, labels, held-out scores and controls."""
        return self._contents.record

    @classmethod
    def load(
        cls, probe: PathLike = DEFAULT_PROBE, *, device: str | None = None, model: PathLike | None = None
    ) -> "Probe":
        """Open a probe by id or folder. `model` says where its model is, if that has moved."""
        probe_id, folder = catalog.locate(probe)
        return cls(probe_id, storage.read(folder), device, None if model is None else str(model))

    @classmethod
    def fit(
        cls,
        treebank: PathLike | Sequence[PathLike],
        model: PathLike,
        *,
        held_out: PathLike | Sequence[PathLike] | None = None,
        limit: int | None = None,
        pieces: PiecesName | Literal["auto"] = "auto",
        scores: ScoresName | Literal["auto"] = "auto",
        subtypes: bool = False,
        controls: bool = False,
        control_limit: int | None = None,
        strict: bool = False,
        seed: int = 0,
        language: str | None = None,
        licence: str | None = None,
        credit: str | None = None,
        device: str | None = None,
        progress: bool = False,
    ) -> "Probe":
        """Fit a probe on CoNLL-U files, for a Hugging Face model's name or folder.

        Args:
            held_out: Files to score it on. Without them, it is scored on held-back training sentences.
            limit: Use a random sample of this many sentences.
            pieces: How a word's pieces are pooled. `auto` is `mean` for encoders and `last` for causal models.
            scores: `centred` removes each row's mean. `auto` does so only for a model whose rows drift.
            subtypes: Keep `nmod:poss` apart from `nmod`.
            controls: Add the random-weights and shuffled-label controls, which about double the time.
            control_limit: Fit the random-weights control on a sample of this many sentences.
            strict: Stop at a faulty sentence, which is otherwise skipped with a warning.
            language, licence, credit: The treebank's, kept in the record.
        """
        require_choice("way of pooling pieces", pieces, ("auto", *get_args(PiecesName)))
        require_choice("kind of scores", scores, ("auto", *get_args(ScoresName)))
        for name, value, least in (("limit", limit, 1), ("control limit", control_limit, 1), ("seed", seed, 0)):
            if value is not None and not least <= value < 2**32:
                raise InputError(f"The {name} is {value}. Give a whole number from {least} to {2**32 - 1}.")
        if control_limit and not controls:
            raise InputError("A control limit was given without the controls. Ask for the controls too.")
        options = FitOptions(
            limit, pieces, scores, subtypes, controls, control_limit, strict, seed, language, licence, credit, progress
        )
        train = read_treebank(treebank, strict=strict)
        tested = None if held_out is None else read_treebank(held_out, strict=strict)
        network = load_model(str(model), choose_device(device))
        probe = cls("unsaved", fit(train, tested, network, options), device)
        probe._model = network
        return probe

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the probe's folder, whole or not at all. A folder that holds anything else is never replaced.

        The folder's name becomes the probe's id.
        """
        path = Path(folder).expanduser()
        storage.write(self._contents, path, overwrite=overwrite)
        self.id = path.resolve().name

    def load_model(self) -> None:
        """Load the model now, downloading it if need be, so that the first sentence does not wait for it."""
        self._scorer()
        self._pooling(DEFAULT_POOLING)

    def mutual_information(
        self, measure: MeasureName = "binary", *, normalized: bool = True
    ) -> heads.MutualInformation:
        """How much each head's score tells about each label."""
        return heads.mutual_information(self.record, self._contents.estimates, measure, normalized=normalized)

    def density(self, layer: int, head: int, label: str) -> heads.Density:
        """One head's score densities for a label and for everything else, and the label's posterior."""
        return heads.density(self.record, self._contents.estimates, layer, head, label)

    def depth(self) -> depth.Depth:
        """Each label's depth in the tree against the layer that it is read from."""
        return depth.layer_against_depth(self.record, self._contents.estimates.information["positive"])

    def parse(
        self,
        text: str | Sequence[str],
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
    ) -> Parse:
        """The trees of a text, or of one sentence given as a list of words."""
        return self._parse(sentences_of(text), pooling, decoder)

    def parse_file(
        self,
        path: PathLike,
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        progress: bool = False,
    ) -> Parse:
        """The trees of a file of plain text or CoNLL-U. CoNLL-U keeps its words, comments and other columns."""
        return self._parse(read_sentences(Path(path)), pooling, decoder, progress=progress)

    def head_scores(self, words: Sequence[str], layer: int, head: int) -> HeadScores:
        """One head's word-by-word scores for a sentence."""
        index, sentence = heads.head_index(self.record.model, layer, head), from_words(words)
        return HeadScores(
            layer=layer,
            head=head,
            words=(ROOT_FORM, *sentence.words),
            scores=self._scores_of(sentence)[..., index].cpu().double().round(decimals=4).tolist(),
            kind=self.record.settings.scores,
            causal=self.record.model.causal,
        )

    def explain(
        self, words: Sequence[str], dependent: int, governor: int, *, pooling: PoolingName = DEFAULT_POOLING
    ) -> Explanation:
        """The heads that speak for and against one arc. Words count from 1, and governor 0 is ROOT."""
        sentence, labels = from_words(words), self.record.label_names
        if not (1 <= dependent <= len(words) and 0 <= governor <= len(words)) or dependent == governor:
            raise InputError(
                f"There is no arc from word {governor} to word {dependent}. Give two different words from 1 to "
                f"{len(words)}; the governor may also be 0, for ROOT."
            )
        pooler, scores = self._pooling(pooling), self._scores_of(sentence)
        [candidates] = Candidates.read([scores], pooler, labels)
        label = candidates.label(dependent, governor)
        effects = pooler.head_effects(scores, dependent, governor, labels.index(label)).tolist()
        width = self.record.model.heads
        found = [
            HeadEffect(layer=index // width, head=index % width, effect=round(effect, 4))
            for index, effect in sorted(enumerate(effects), key=lambda pair: -abs(pair[1]))
            if effect
        ]
        return Explanation(
            dependent=dependent,
            governor=governor,
            label=label,
            pooling=pooling,
            score=round(float(candidates.scores[dependent - 1, governor]), 4),
            method=pooler.explanation,
            heads=tuple(found),
        )

    def evaluate(
        self,
        treebank: PathLike | Sequence[PathLike],
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        strict: bool = False,
        progress: bool = False,
    ) -> Evaluation:
        """Attachment scores on gold trees, beside the controls on the same sentences."""
        require_choice("decoder", decoder, DECODERS)
        poolings, gold = {pooling: self._pooling(pooling)}, read_treebank(treebank, strict=strict)
        record, scorer = self.record, self._scorer(progress=progress)
        gold = runnable(gold, scorer.model, strict=strict)
        scored, labels = scorer.of_examples(gold.examples, "Scoring"), record.label_names
        [accuracy] = score_poolings(scored, gold.examples, poolings, [decoder], labels, temperature=record.temperature)
        controls = score_model_free_controls(gold.examples, self._contents.positions, [decoder], labels)
        return Evaluation.beside_controls(accuracy, controls, describe(gold), self.id, record)

    def _parse(
        self, sentences: Sequence[Sentence], pooling: PoolingName, decoder: DecoderName, *, progress: bool = False
    ) -> Parse:
        require_choice("decoder", decoder, DECODERS)
        pooler, scorer = self._pooling(pooling), self._scorer(sentences, progress=progress)
        temperature = self.record.temperature(pooling, decoder)
        parsed: dict[int, ParsedSentence] = {}
        for indices, batch in in_batches(scorer([sentence.words for sentence in sentences], "Parsing")):
            for index, candidates in zip(indices, Candidates.read(batch, pooler, self.record.label_names), strict=True):
                parsed[index] = parse_sentence(sentences[index], candidates, decoder, temperature)
        return Parse(
            sentences=tuple(parsed[index] for index in range(len(sentences))),
            probe=self.id,
            pooling=pooling,
            decoder=decoder,
            notes=cautions(sentences, self.record, pooling, decoder),
        )

    def _scores_of(self, sentence: Sentence) -> AttentionScores:
        return next(self._scorer([sentence])([sentence.words]))[1]

    def _scorer(self, sentences: Sequence[Sentence] = (), *, progress: bool = False) -> Scorer:
        """The model, once it is known to take all of `sentences` whole."""
        refuse_long(sentences, Settings.read().too_many_words)
        with self._lock:
            self._model = self._model or load_probed_model(self.record.model, self._model_name, self._device)
        refuse_long(sentences, self._model.too_long)
        return Scorer(self._model, self.record.settings.pieces, self.record.settings.scores, progress)

    def _pooling(self, name: PoolingName) -> ExplainedPooling:
        require_choice("pooling", name, POOLINGS)
        with self._lock:
            if name not in self._poolings:
                budget = self.record.settings.budget
                self._poolings[name] = make_pooling(self._contents.estimates, name, budget, self._device)
            return self._poolings[name]

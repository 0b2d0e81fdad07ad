PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --constraint constraints.txt

.PHONY: install run test check-install lint api-types bench probes

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

run: install
	$(BIN)/ipbp serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# Installs a wheel, and the last commit by its git address, each in a new environment, and opens them in Chromium.
check-install: .venv/installed-dev
	$(BIN)/pytest --no-skips tests/dashboard/check_installation.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates the dashboard's types from the server's OpenAPI document. Run it after any change to a schema.
api-types: .venv/installed-dev
	$(BIN)/python frontend/generate_api_types.py

# Measures every speed target against the bare model. It needs Chromium and a quiet machine.
bench: .venv/installed-dev
	$(if $(EWT),,$(error Name the treebank's folder: make bench EWT=path/to/UD_English-EWT))
	$(BIN)/python benchmarks/run.py $(EWT)/en_ewt-ud-train.conllu $(EWT)/en_ewt-ud-dev.conllu $(ARGS)

# Refits the bundled probes and reruns their studies. EWT is a folder with the files of UD_English-EWT 2.16, and GUM
# one with UD_English-GUM's, and BLIMP one with BLiMP's JSON Lines.
MODELS ?= roberta-base bert-base-uncased gpt2
SPLITS = $(EWT)/en_ewt-ud-train.conllu --eval $(EWT)/en_ewt-ud-dev.conllu
CONTROLS = $(BIN)/ipbp study controls --train $(SPLITS) --coref $(GUM)/en_gum-ud-dev.conllu --no-treebank-samples
USE = $(BIN)/ipbp study use --train $(EWT)/en_ewt-ud-train.conllu --limit 1000
PAIRS = $(BIN)/ipbp study pairs \
	$(BLIMP)/distractor_agreement_relational_noun.jsonl --label nsubj \
	$(BLIMP)/determiner_noun_agreement_with_adjective_1.jsonl --label det \
	$(BLIMP)/anaphor_number_agreement.jsonl --label nsubj
FEW = $(BIN)/ipbp study sufficient $(EWT)/en_ewt-ud-dev.conllu
probes: install
	$(if $(and $(EWT),$(GUM),$(BLIMP)),,$(error Name the folders: make probes EWT=UD_English-EWT GUM=UD_English-GUM BLIMP=blimp/data))
	for model in $(MODELS); do \
		$(BIN)/ipbp fit $(SPLITS) --model $$model --out ipbp_core/bundled/$$model --overwrite \
			--controls --control-limit 3000 --language English --licence 'CC BY-SA 4.0' \
			--credit 'UD_English-EWT 2.16, by Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and others' \
		&& $(BIN)/ipbp study baselines --train $(SPLITS) --model $$model --limit 3000 --attach ipbp_core/bundled/$$model \
		|| exit 1; \
	done
	$(CONTROLS) --model roberta-base --limit 1000 --attach ipbp_core/bundled/roberta-base
	$(CONTROLS) --model bert-base-uncased --limit 500 --attach ipbp_core/bundled/bert-base-uncased
	$(USE) --model gpt2 --attach ipbp_core/bundled/gpt2
	$(USE) --model bert-base-uncased --attach ipbp_core/bundled/bert-base-uncased
	$(USE) --model roberta-base --checks 8 --attach ipbp_core/bundled/roberta-base
	$(PAIRS) --probe gpt2 --limit 300 --attach ipbp_core/bundled/gpt2
	$(PAIRS) --probe bert-base-uncased --limit 80 --size 5 --size 10 --size 20 --attach ipbp_core/bundled/bert-base-uncased
	$(FEW) --probe roberta-base --attach ipbp_core/bundled/roberta-base
	$(FEW) --probe bert-base-uncased --attach ipbp_core/bundled/bert-base-uncased
	$(FEW) --probe gpt2 --orientation visible --attach ipbp_core/bundled/gpt2

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --constraint constraints.txt

.PHONY: install run test lint probes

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
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Refits the bundled probes. EWT is a folder with the files of UD_English-EWT 2.16.
MODELS ?= roberta-base bert-base-uncased gpt2
probes: install
	$(if $(EWT),,$(error Name the treebank's folder: make probes EWT=path/to/UD_English-EWT))
	for model in $(MODELS); do \
		$(BIN)/ipbp fit $(EWT)/en_ewt-ud-train.conllu --eval $(EWT)/en_ewt-ud-dev.conllu \
			--model $$model --out ipbp_core/bundled/$$model --overwrite --controls --control-limit 3000 \
			--language English --licence 'CC BY-SA 4.0' \
			--credit 'UD_English-EWT 2.16, by Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and others' \
			|| exit 1; \
	done

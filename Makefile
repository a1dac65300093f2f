PYTHON ?= python3
BIN := .venv/bin
MODELS := qrs rhythm beats strip waves diagnosis anomaly
# A command that fails leaves the old figures in place.
into = > .venv/figures.md && mv .venv/figures.md docs/figures/$(1).md

.PHONY: demo test models figures single-beats comparisons bench

demo: .venv/installed
	$(BIN)/ectopy demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2

# Retrain the bundled models, in this order: the later ones learn from the detector's beats.
models: .venv/installed-dev
	for model in $(MODELS); do \
	  $(BIN)/ectopy train $$model -o runs/$$model && \
	  cp runs/$$model/$$model.onnx runs/$$model/$$model.json src/ectopy/models/ || exit; \
	done
	rm -rf src/ectopy/models/folds && cp -r runs/rhythm/folds src/ectopy/models/

figures: .venv/installed
	$(BIN)/python benchmarks/shipped.py
	$(BIN)/python benchmarks/group_review.py $(call into,review)

single-beats: .venv/installed-dev
	$(BIN)/python benchmarks/single_beats.py runs $(call into,single-beats)
	for model in mlp resnet; do \
	  cp runs/single/$$model-kaggle/$$model.* src/ectopy/models/ || exit; \
	done

comparisons: .venv/installed-dev .venv/peers/installed
	$(BIN)/python benchmarks/cross_validation.py runs $(call into,cross-validation)
	$(BIN)/python benchmarks/accuracy.py .venv/peers/bin/python runs $(call into,peers)
	$(BIN)/python benchmarks/wave_accuracy.py .venv/peers/bin/python runs

bench: .venv/installed-dev .venv/peers/installed
	$(BIN)/python benchmarks/speed.py .venv/peers/bin/python
	$(BIN)/python benchmarks/readers.py > .venv/readers.md && mv .venv/readers.md benchmarks/

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[demo]'
	touch $@

.venv/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[cluster,demo,formats,lab,plot]'
	touch $@ .venv/installed

.venv/peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

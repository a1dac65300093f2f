import pytest
from lab import toy_databases

from ectopy.datasets import nstdb
from ectopy.evaluation import figures
from ectopy.lab.corpus import noise as corpus_noise


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    toy_databases.write_databases(directory)
    return directory


@pytest.fixture
def use_toy_data(toy_data, monkeypatch):
    monkeypatch.setenv("ECTOPY_DATA", str(toy_data))
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    for cached in (nstdb.load_noise_record, corpus_noise._load_recorded_noise):
        cached.cache_clear()
    yield
    for cached in (nstdb.load_noise_record, corpus_noise._load_recorded_noise):
        cached.cache_clear()

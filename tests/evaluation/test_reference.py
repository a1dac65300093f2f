from collections import Counter

import pytest

from ectopy.core.errors import EctopyError
from ectopy.datasets.reference import load_reference


def test_a_record_has_its_beats_episodes_and_noise_marks(database):
    database("mitdb")
    flutter, fibrillation = load_reference("mitdb/207"), load_reference("mitdb/203")
    assert Counter(flutter.label.tolist()) == {"N": 1543, "S": 107, "V": 210}
    assert flutter.vf.round()[[0, -1]].tolist() == [[41, 51], [1541, 1639]]
    assert flutter.noisy.round()[0].tolist() == [283, 310]
    assert (fibrillation.af[:, 1] - fibrillation.af[:, 0]).sum() > 1700


def test_vf_that_never_closes_runs_to_the_end(database):
    database("cudb")
    reference = load_reference("cudb/cu20")
    assert reference.vf[-1, 1] == reference.recording.duration_s


def test_a_missing_database_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ECTOPY_DATA", str(tmp_path))
    with pytest.raises(EctopyError, match="files/svdb"):
        load_reference("svdb/800")

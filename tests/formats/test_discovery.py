import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats import writers
from formats.helpers import get_read_error
from formats.writers import load_counts, write_wfdb

from ectopy.formats import discover_recordings, find_recordings
from ectopy.formats.containers import locate_on_disk


def create_files(directory, *names, text="x"):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def test_directory_yields_each_recording_once(tmp_path):
    for name in ("200", "part1", "part2"):
        write_wfdb(tmp_path, load_counts(1), name)
    create_files(tmp_path, "long.hea", text="long/2 2 360 720\npart1 360\npart2 360\n")
    create_files(tmp_path, "200.atr", "200.ecg", "200.xws", "README.txt", "notes.txt", "photo.jpg")
    create_files(
        tmp_path, "RECORDS", "SHA256SUMS.txt", "deep/er/polar.txt", "200.csv", text="200\n201\n"
    )
    create_files(
        tmp_path, ".hidden.csv", ".git/a.csv", "broken.edf", "orphan.dat", "out/cohort.csv"
    )
    create_files(tmp_path, "out/200/summary.json", "out/200/beats.csv", "out/200/events.csv")
    writers.write_edf(tmp_path, load_counts(1)).rename(tmp_path / "deep" / "no suffix")
    np.save(tmp_path / "deep" / "a.npy", load_counts(1))
    (tmp_path / "deep" / "circle").symlink_to(tmp_path)
    found = [path.relative_to(tmp_path).as_posix() for path in find_recordings([tmp_path])]
    assert found == [
        "200.csv",
        "200.hea",
        "broken.edf",
        "deep/a.npy",
        "deep/er/polar.txt",
        "deep/no suffix",
        "long.hea",
        "orphan.dat",
    ]


def test_record_named_in_several_ways_is_listed_once(tmp_path):
    header = write_wfdb(tmp_path, load_counts(1), "200")
    create_files(tmp_path, "200.atr", "sub/README")
    names = ["200.atr", "200.dat", "200.hea", "200", "sub/../200.hea", "."]
    assert find_recordings(tmp_path / name for name in names) == [header]


def test_explicit_argument_is_kept_for_its_error(tmp_path):
    create_files(tmp_path, "papers/README.md")
    named = [tmp_path / "absent.edf", tmp_path / "papers", tmp_path / "papers/README.md"]
    assert find_recordings(named) == named
    assert "no recording" in get_read_error(tmp_path / "papers")


def test_recordings_beside_results_are_found(tmp_path):
    for name in ("summary.json", "beats.csv", "events.csv", "ecg.csv", "old.edf.gz", "photos.zip"):
        (tmp_path / name).write_text("1\n")
    assert [path.name for path in find_recordings([tmp_path])] == [
        "ecg.csv",
        "old.edf.gz",
        "photos.zip",
    ]


@pytest.mark.parametrize("name", ["records.csv", "readme_7.csv", "cohort.csv", "LICENSE.txt"])
def test_recording_with_a_metadata_name_is_found(tmp_path, name):
    writers.write_csv(tmp_path, load_counts(4)).rename(tmp_path / name)
    assert find_recordings([tmp_path]) == [tmp_path / name]


@pytest.mark.parametrize("write", writers.WRITERS)
def test_every_format_is_found_once(tmp_path, write):
    path = write(tmp_path, load_counts(1))
    discovery = discover_recordings([tmp_path])
    assert [locate_on_disk(found) for found in discovery.recordings] == [path]
    assert not discovery.skipped


def test_every_possible_recording_is_accounted_for(tmp_path):
    names = ["records.csv", "notes.txt", "ecg.xyz", ".hidden.edf", "backup.tar.gz"]
    create_files(tmp_path, *names, "README.md", "RECORDS", "plot.py", "old/a.csv")
    create_files(tmp_path, "ecg.pdf", text="%PDF-1.7")
    zipfile.ZipFile(tmp_path / "photos.zip", "w").close()
    (tmp_path / "link").symlink_to(tmp_path)
    discovery = discover_recordings([tmp_path], exclude=[tmp_path / "old"])
    skipped = {path.name: reason for path, reason in discovery.skipped}
    assert skipped.keys() == {*names, "ecg.pdf", "photos.zip", "link"}
    assert "PDF" in skipped["ecg.pdf"]


def test_info_lists_members_and_skipped_files(tmp_path, command):
    writers.write_zip(tmp_path, load_counts(1))
    create_files(tmp_path, "notes.txt")
    result = command("info", ".", "--json")
    assert [Path(row["file"]) for row in json.loads(result.stdout)] == [
        Path("rec.zip/inner/rec.hea")
    ]
    assert "notes.txt: it is not a table of samples" in result.stderr

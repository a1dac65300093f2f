import bz2
import gzip
import lzma
import tempfile
import zipfile
from datetime import datetime

import pytest
from formats import writers
from formats.helpers import assert_close, format_rows, get_read_error, truncate_file
from formats.writers import load_counts, load_millivolts

from ectopy.formats import containers, discover_recordings, find_recordings, read
from ectopy.formats.recording_files import open_signal_files


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def format_apple_ecg(day, classification):
    header = (
        f"Name,Jane Roe\nDate of Birth,1 Jan 1970\nRecorded Date,2024-01-{day} 08:00:00 +0100\n"
        f'Classification,{classification}\nDevice,"Watch6,2"\nSample Rate,360 hertz\n\n'
        "Lead,Lead I\nUnit,µV\n\n"
    )
    return header + "\n".join(format_rows(load_millivolts(4)[:, 0] * 1000))


def test_apple_health_export_yields_each_ecg(tmp_path):
    members = {
        "health/export.xml": '<?xml version="1.0"?><HealthData/>',
        "health/workout-routes/route.gpx": '<?xml version="1.0"?><gpx/>',
        "health/electrocardiograms/ecg_1.csv": format_apple_ecg(11, "Sinus Rhythm"),
        "health/electrocardiograms/ecg_2.csv": format_apple_ecg(12, "Atrial Fibrillation"),
        "__MACOSX/health/electrocardiograms/._ecg_1.csv": "\0\5",
    }
    archive = write_archive(tmp_path / "export.zip", members)
    discovery = discover_recordings([tmp_path])
    assert discovery.recordings == [archive / name for name in list(members)[2:4]]
    assert not discovery.skipped
    recording = read(discovery.recordings[1])
    assert (recording.name, recording.start) == ("ecg_2", datetime(2024, 1, 12, 8))
    assert recording.device_measurements == {"classification": "Atrial Fibrillation"}
    assert_close(recording.read(), load_millivolts(4)[:, :1])
    contents = [file.read().decode() for file in open_signal_files(discovery.recordings[0])]
    assert contents == [format_apple_ecg(11, "Sinus Rhythm")]
    assert "holds 2 recordings" in get_read_error(archive)
    assert "not found" in get_read_error(archive / "absent.csv")


def test_withings_table_yields_each_row(tmp_path):
    signal = ",".join(format_rows(load_counts()[:, 0] * 5))
    rows = [f'"2024-01-0{day} 08:00:00",360,1,"{signal}",Dr Roe' for day in (1, 2)]
    text = "\n".join(["date,frequency,wearposition,signal,doctor_name", *rows])
    (tmp_path / "signal.csv").write_text(text)
    write_archive(tmp_path / "data.zip", {"signal.csv": text})
    paths = find_recordings([tmp_path])
    assert [path.name for path in paths] == [f"ecg_2024-01-0{day}_08-00-00.csv" for day in "1212"]
    for path, day in zip(paths, (1, 2, 1, 2), strict=True):
        recording = read(path)
        assert (recording.fs, recording.leads) == (360, ("I",))
        assert recording.start == datetime(2024, 1, day, 8)
        assert_close(recording.read(), load_millivolts()[:, :1])
    assert "holds 2 recordings" in get_read_error(tmp_path / "signal.csv")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_file_leaves_no_temporary_file(tmp_path, monkeypatch, suffix, module):
    path = tmp_path / f"night.csv.{suffix}"
    path.write_bytes(module.compress(writers.write_csv(tmp_path, load_counts(2)).read_bytes()))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    recording = read(path)
    assert recording.name == "night"
    assert_close(recording.read(), load_millivolts(2))
    truncate_file(path, -40)
    assert "cannot be unpacked" in get_read_error(path)
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize("name", ["../out.csv", "/tmp/out.csv", "a/../../out.csv", "..\\out.csv"])
def test_member_outside_the_archive_is_reported_and_not_read(tmp_path, name):
    archive = write_archive(tmp_path / "a.zip", {name: "1\n2\n", "in.csv": "1\n2\n"})
    discovery = discover_recordings([archive])
    assert discovery.recordings == [archive / "in.csv"]
    assert ["outside the archive" in reason for _, reason in discovery.skipped] == [True]


@pytest.mark.parametrize("write", [writers.write_zip, writers.write_gzip])
def test_unpacked_size_is_limited(tmp_path, monkeypatch, write):
    monkeypatch.setattr(containers, "MAX_UNPACKED_BYTES", 2 << 20)
    assert "over the limit of 2 MB" in get_read_error(
        write(tmp_path, load_counts().repeat(150, 0) * 0)
    )


def test_member_count_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAX_MEMBER_COUNT", 2)
    archive = write_archive(tmp_path / "a.zip", dict.fromkeys(["a.csv", "b.csv", "c.csv"], "1"))
    assert find_recordings([tmp_path]) == [archive]
    assert "3 members, over the limit of 2" in get_read_error(archive)


def test_nested_archive_is_not_unpacked(tmp_path):
    inner = writers.write_zip(tmp_path, load_counts(1)).read_bytes()
    archive = write_archive(tmp_path / "outer.zip", {"inner.zip": inner})
    assert "inside an archive" in discover_recordings([archive]).skipped[0].reason
    assert "inside another" in get_read_error(archive / "inner.zip")
    assert "holds no recording" in get_read_error(archive)

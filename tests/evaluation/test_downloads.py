"""Against a loopback server with PhysioNet's layout."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ectopy import EctopyError
from ectopy.datasets.databases import locate_data
from ectopy.datasets.downloads import download_database

FILES = {
    "mitdb/1.0.0": ["100.hea", "100.dat", "100.atr", "x_mitdb/x_108.hea", "../../../up.hea"],
    "ptb-xl/1.0.3": ["scp_statements.csv", "records100/0/1_lr.hea", "records500/0/1_hr.hea"],
    "challenge-2017/1.0.0": [
        "training/A00/A00001.hea",
        "REFERENCE-v3.csv",
        "validation/A00001.hea",
    ],
}


@pytest.fixture
def requested_files(tmp_path, monkeypatch):
    """The names of the files that the server was asked for."""
    names = []
    for database, files in FILES.items():
        directory = tmp_path / "site" / database
        for name in (name for name in files if ".." not in name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(name)
        checksums = (f"{hashlib.sha256(name.encode()).hexdigest()} {name}\n" for name in files)
        (directory / "SHA256SUMS.txt").write_text("".join(checksums))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            names.append(self.path.rpartition("/")[2])

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("ECTOPY_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ECTOPY_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield names
        server.shutdown()


def test_get_downloads_once_and_list_shows_counts(requested_files, command, tmp_path):
    assert "fetched 3 files" in command("data", "get", "mitdb", "ptbxl").stderr
    assert "fetched 0 files" in command("data", "get", "mitdb").stderr
    expected = ["100.atr", "100.dat", "100.hea", "1_lr.hea", "scp_statements.csv"]
    assert sorted(name for name in requested_files if "SHA" not in name) == expected
    states = [
        line.split("  ")[-1].strip() for line in command("data", "list").stdout.splitlines()[1:]
    ]
    assert states[:6] == ["1 records", "absent", "absent", "absent", "1 records", "absent"]


def test_missing_files_are_downloaded_and_corrupt_ones_discarded(requested_files, tmp_path):
    served = tmp_path / "site/mitdb/1.0.0/100.dat"
    served.write_text("damaged")
    with pytest.raises(EctopyError, match="not as published"):
        locate_data("mitdb")
    assert not (tmp_path / "data/mitdb/100.dat").exists()
    served.write_text("100.dat")
    assert (locate_data("mitdb") / "100.dat").read_text() == "100.dat"
    assert requested_files.count("100.hea") == 1


def test_remote_subdirectories_are_flattened(requested_files, tmp_path):
    assert download_database("cinc2017", tmp_path) == 2
    assert (tmp_path / "cinc2017/A00001.hea").read_text() == "training/A00/A00001.hea"


@pytest.mark.parametrize("off", [False, True])
def test_download_error_names_the_manual_fix(requested_files, tmp_path, monkeypatch, off):
    if off:
        monkeypatch.setenv("ECTOPY_MIRROR", "off")
    with pytest.raises(
        EctopyError, match=r"data.svdb: .*\.atr\) of https://physionet.org/files/svdb"
    ):
        download_database("svdb", tmp_path / "data")

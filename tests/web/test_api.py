"""The server's guards, and its behavior without the page."""

import asyncio
import mimetypes
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ecgs import load_excerpt, write_csv
from web.servers import ThreadServer, wait_until

from ectopy import EctopyError
from ectopy.cohort import Options, analyze_files
from ectopy.storage.locks import lock_output_directory
from ectopy.web import scratch, uploads


def begin_upload(server, name="a.csv", content=b"1"):
    token = server.send_request("POST", "uploads").json()["token"]
    server.send_request("PUT", f"uploads/{token}", params={"name": name}, data=content)
    return token


def test_foreign_host_or_origin_is_refused(server):
    assert server.send_request("GET", "worklist", headers={"Origin": server.url}).ok
    for headers in (
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert server.send_request("POST", "uploads", headers=headers).status_code == 403


def test_no_file_outside_served_directory_is_read_or_written(server, tmp_path):
    served, header = server.served_directory, "record 1 360\n{} 16 200 12 0 0 0 0 II\n"
    write_csv(served / "holter.csv")
    (served / "link.csv").symlink_to(write_csv(tmp_path / "private.csv"))
    (served / "record.hea").write_text(header.format("record.dat"))
    (served / "record.dat").symlink_to(tmp_path / "private.csv")
    worklist = server.get_json("worklist")
    [row] = worklist["rows"]
    assert row["name"] == "holter.csv"
    assert {file["name"] for file in worklist["skipped"]} == {"link.csv", "record.hea"}
    assert not server.send_request("GET", "recordings/..%2Fprivate.csv/state").ok
    assert not server.send_request("DELETE", f"recordings/{row['key']}").ok
    assert (served / "holter.csv").exists()

    token = begin_upload(server, "../../../up.csv")
    [uploaded] = tmp_path.rglob("*up.csv")
    assert f".{token}" in uploaded.parts
    token = begin_upload(server, "record.hea", header.format("../../../private.csv").encode())
    assert server.send_request("POST", f"uploads/{token}").json()["keys"] == []
    assert (tmp_path / "private.csv").exists()


@pytest.mark.parametrize("declared_bytes", [0, 101])
def test_upload_over_limit_is_refused_and_removed(tmp_path, monkeypatch, declared_bytes):
    async def generate_chunks():
        while True:
            yield bytes(30)

    monkeypatch.setattr(uploads, "MAX_BYTES", 100)
    space = scratch.ScratchSpace(tmp_path)
    store = uploads.UploadStore(tmp_path, space)
    request = store.receive_file(space.create_directory(), "a", declared_bytes, generate_chunks())
    # Playwright may be running an event loop in this thread.
    with ThreadPoolExecutor() as pool, pytest.raises(EctopyError, match="limited to"):
        pool.submit(asyncio.run, request).result()
    assert not any(tmp_path.iterdir())


def test_unfinished_uploads_are_removed(server):
    server.send_request("DELETE", f"uploads/{begin_upload(server, 'aborted.csv')}")
    begin_upload(server, "active.csv")
    idle_directory = server.output_directory / ".uploads" / f".{begin_upload(server, 'idle.csv')}"
    expired_at = time.time() - scratch.IDLE_TIMEOUT_S - 1
    for path in (idle_directory / "idle.csv", idle_directory):
        os.utime(path, (expired_at, expired_at))
    assert server.list_rows() == []
    assert server.list_uploaded_files() == ["active.csv"]
    server.stop_server()
    assert server.list_uploaded_files() == []


def test_scripts_are_served_as_javascript_whatever_the_system_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    server = ThreadServer(tmp_path)
    response = server.send_request("GET", "../main.js")
    server.stop_server()
    assert response.headers["Content-Type"].startswith("text/javascript")


def test_invalid_edits_are_refused_and_concurrent_edits_are_kept(server):
    write_csv(server.served_directory / "holter.csv", 30)
    path = server.open_recording("holter.csv")

    def post_edit(edit):
        return server.send_request("POST", f"{path}/edits", json=edit).json()

    revision = server.get_json(f"{path}/revision")["revision"]
    for edit in (
        {"action": "relabel", "samples": [100]},
        {"action": "relabel", "samples": [100], "value": "X"},
        {"action": "add", "samples": [10**9], "value": "N"},
        {"action": "unreadable", "samples": [500, 500]},
        {"action": "delete", "group": 0, "revision": "stale"},
        {"action": "delete", "group": 99, "revision": revision},
    ):
        assert post_edit(edit).keys() == {"error"}
    assert server.get_json(f"{path}/tiles/0?leads=1").keys() == {"error"}
    spans = [{"action": "unreadable", "samples": [at, at + 360]} for at in range(0, 8000, 1000)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(post_edit, spans))
    assert len(server.get_json(f"{path}/state")["edits"]) == len(spans)


def test_busy_port_and_missing_path_are_reported(server, command):
    assert "another with --port" in command("serve", "--port", server.port).stderr
    assert "not found" in command("serve", "nowhere").stderr


def test_replaced_recording_inherits_neither_options_nor_edits(server):
    file = write_csv(server.served_directory / "holter.csv")
    list(analyze_files([file], server.output_directory, Options(fs=300)))
    path = server.open_recording("holter.csv")
    edit = {"action": "unreadable", "samples": [0, 900]}
    assert server.send_request("POST", f"{path}/edits", json=edit).json()["state"]["fs"] == 300
    write_csv(file, start_s=50)
    assert "has changed" in server.send_request("POST", f"{path}/edits", json=edit).json()["error"]
    state = server.get_json(f"{server.open_recording('holter.csv')}/state")
    assert (state["fs"], state["edits"]) == (360, [])
    assert "earlier recording" in state["notes"][-1]


def test_batch_keeps_options_of_touched_file(server):
    file = write_csv(server.served_directory / "holter.csv")
    list(analyze_files([file], server.output_directory, Options(fs=300)))
    os.utime(file, (1e9, 1e9))
    server.send_request("POST", "batch")
    wait_until(lambda: not server.get_json("batch")["is_running"])
    [row] = server.list_rows()
    assert row["duration_s"] == pytest.approx(20 * 360 / 300)


def test_cropped_result_keeps_whole_recording_time(server):
    file = write_csv(server.served_directory / "holter.csv", 60)
    list(analyze_files([file], server.output_directory, Options(crop_s=(35, 55))))
    path = server.open_recording("holter.csv")
    state = server.get_json(f"{path}/state")
    assert (state["start_s"], state["end_s"]) == (35, 55)
    assert server.send_request("GET", f"{path}/tiles/1?leads=0").ok


def test_shutdown_ends_batch_after_current_file(server):
    for index in range(20):
        write_csv(server.served_directory / f"{index}.csv", 5, start_s=index)
    server.send_request("POST", "batch")
    server.stop_server()
    result_count = len(list(server.output_directory.glob("*/summary.json")))
    with lock_output_directory(server.output_directory, on_wait=pytest.fail):
        assert len(list(server.output_directory.glob("*/summary.json"))) == result_count


def test_removing_upload_keeps_result_of_identical_served_file(server):
    file = write_csv(server.served_directory / "holter.csv")
    served_path = server.open_recording("holter.csv")
    edit = {"action": "unreadable", "samples": [0, 900]}
    server.send_request("POST", f"{served_path}/edits", json=edit)
    server.send_request("POST", f"uploads/{begin_upload(server, 'copy.csv', file.read_bytes())}")
    assert server.send_request("DELETE", server.open_recording("copy.csv")).ok
    assert [(row["name"], row["status"]) for row in server.list_rows()] == [
        ("holter.csv", "edited")
    ]


def test_worklist_shows_recording_date_where_known(server):
    header = "rec 1 360 3600 09:30:00 02/03/2021\nrec.dat 16 200 12 0 0 0 0 II\n"
    (server.served_directory / "rec.hea").write_text(header)
    np.rint(200 * load_excerpt()[:3600]).astype("<i2").tofile(server.served_directory / "rec.dat")
    assert server.list_rows()[0]["is_file_date"]
    server.open_recording("rec.hea")
    [row] = server.list_rows()
    assert (row["date"], row["is_file_date"]) == ("2021-03-02 09:30", False)

"""Servers for the tests: in a thread, which starts fast, or in a process that can be killed."""

import re
import subprocess
import sys
import threading
import time

import requests
import uvicorn

from ectopy.web.app import create_app, open_listener

TIMEOUT_S = 60


def wait_until(is_done):
    deadline = time.monotonic() + TIMEOUT_S
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server:
    def __init__(self, directory):
        self.directory, self.port = directory, 0
        self.served_directory = directory / "served"
        self.output_directory = directory / "ectopy-results"
        self.served_directory.mkdir(exist_ok=True)
        self.start_server()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def send_request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, f"{self.url}/api/{path}", timeout=TIMEOUT_S, **options)

    def get_json(self, path):
        return self.send_request("GET", path).json()

    def list_rows(self):
        return self.get_json("worklist")["rows"]

    def open_recording(self, name):
        """Analyse the recording `name` if necessary, and return its path in the API."""
        [key] = [row["key"] for row in self.list_rows() if row["name"] == name]
        path = f"recordings/{key}"
        self.send_request("POST", f"{path}/opening", json={})
        wait_until(lambda: not self.get_json(f"{path}/opening")["is_running"])
        return path

    def list_uploaded_files(self):
        paths = (self.output_directory / ".uploads").rglob("*")
        return sorted(path.name for path in paths if path.is_file())


class ThreadServer(Server):
    def start_server(self):
        self._listener = open_listener(self.port)
        self.port = self._listener.getsockname()[1]
        app = create_app(self.served_directory, self.output_directory)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop_server(self):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()


class ProcessServer(Server):
    """`ectopy serve`, with `environment` as its environment."""

    def __init__(self, directory, environment):
        self._environment = environment
        super().__init__(directory)

    def start_server(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "ectopy", "serve", "served", "--port", str(self.port)],
            cwd=self.directory,
            env=self._environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.port = int(re.search(r"http://127.0.0.1:(\d+)/", self._process.stderr.readline())[1])

    def stop_server(self):
        if self._process.returncode is None:
            self._process.kill()
            assert "Traceback" not in self._process.communicate()[1]

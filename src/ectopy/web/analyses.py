"""Analyse recordings for the page: one as it is opened, or all the rest in the background."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ectopy.cohort import Job, Options, analyze_files, prepare_result
from ectopy.cohort.catalog import find_results, list_results
from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.review.session import ReviewSession
from ectopy.storage.identity import compute_source_id
from ectopy.web.display import OpenRecording
from ectopy.web.errors import remove_directory_prefix
from ectopy.web.lru import LruCache
from ectopy.web.registry import RecordingFile, RecordingRegistry
from ectopy.web.tasks import TaskStatus, start_task

MAX_OPEN_RECORDINGS = 6
# A batch holds the output directory's lock, and rewrites cohort.csv, once for this many files.
CHUNK_FILE_COUNT = 200
SHUTDOWN_TIMEOUT_S = 30
_POLL_INTERVAL_S = 0.05
_NEEDS_RATE_MESSAGE = "The file states no sampling rate. Open it to enter one."


class AnalysisService:
    """Runs the page's analyses into `output_directory`, and keeps the open recordings.

    Attributes
    ----------
    batch
        The status of the latest batch.
    errors
        Why each recording's latest analysis failed, by key.
    """

    def __init__(self, registry: RecordingRegistry, output_directory: Path) -> None:
        self.batch = TaskStatus(is_running=False)
        self.errors: dict[str, str] = {}
        self._registry, self._output_directory = registry, output_directory
        self._openings: dict[str, TaskStatus] = {}
        self._open_recordings: LruCache[OpenRecording] = LruCache(MAX_OPEN_RECORDINGS)
        self._stop_requested = threading.Event()

    def start_opening(self, key: str, fs: float | None) -> TaskStatus:
        """Start to load a recording, and first to analyse it if it has no result or has `fs`."""
        path = self._registry.get_path(key)
        if key in self._openings and self._openings[key].is_running:
            return self._openings[key]
        status = self._openings[key] = TaskStatus()

        def open_recording() -> None:
            job = prepare_result(path, self._output_directory, fs, status.set_progress)
            if error := self._record_outcome(job):
                raise (UnknownRateError if fs or job.needs_rate else EctopyError)(error)
            self._load_recording(key, path, job.directory).get_state()

        return start_task(status, open_recording)

    def get_opening(self, key: str) -> TaskStatus:
        """Return the status of `start_opening`, which is called if the server has restarted."""
        return self._openings.get(key) or self.start_opening(key, None)

    def get_recording(self, key: str) -> OpenRecording:
        """Return an analysed recording. After a restart of the server it is loaded again."""
        path = self._registry.get_path(key)
        if recording := self._open_recordings.get_value(key):
            return recording
        [entry] = find_results([path], self._output_directory)
        if entry is None:
            raise EctopyError("This recording has changed or is not analysed. Reload the page.")
        return self._load_recording(key, path, self._output_directory / entry.directory_name)

    def close_recording(self, key: str) -> None:
        """Release the recording's files, and forget its error."""
        self._open_recordings.remove_value(key)
        self.errors.pop(key, None)

    def start_batch(self, files: Sequence[RecordingFile]) -> TaskStatus:
        """Start to analyse those of `files` that have no result, unless a batch is running."""
        if self.batch.is_running:
            return self.batch
        self._stop_requested.clear()
        status = self.batch = TaskStatus(total=0)
        return start_task(status, lambda: self._run_batch(files, status))

    def stop_batch(self) -> None:
        """End the batch after the file in progress."""
        self._stop_requested.set()

    def shut_down(self) -> None:
        """Stop the batch, and wait for the analyses in progress.

        A thread that is still inside onnxruntime when the interpreter exits aborts the process.
        """
        self.stop_batch()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
        while (self.batch.is_running or self._is_opening_running()) and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL_S)

    def _run_batch(self, files: Sequence[RecordingFile], status: TaskStatus) -> None:
        directory = self._output_directory
        entries = find_results([file.path for file in files], directory)
        pending = [file for file, entry in zip(files, entries, strict=True) if entry is None]
        status.total = len(pending)
        known_keys = {entry.source_id for entry in list_results(directory)}
        # These have changed since an analysis, whose options `prepare_result` reuses.
        changed_paths = [file.path for file in pending if file.key in known_keys]
        new_paths = [file.path for file in pending if file.key not in known_keys]
        while (changed_paths or new_paths) and not self._stop_requested.is_set():
            if self._is_opening_running():
                time.sleep(_POLL_INTERVAL_S)
            elif changed_paths:
                self._record_outcome(prepare_result(changed_paths.pop(), directory))
                status.done += 1
            else:
                finished_paths = self._analyze_chunk(new_paths[:CHUNK_FILE_COUNT], status)
                new_paths = [path for path in new_paths if path not in finished_paths]

    def _analyze_chunk(self, paths: Sequence[Path], status: TaskStatus) -> set[Path]:
        """Analyse `paths` until a recording is opened, which needs the lock. Return those done."""
        finished_paths, initial_count = set(), round(status.done)
        jobs = analyze_files(
            paths,
            self._output_directory,
            Options(),
            jobs=1,
            progress=lambda count: status.set_progress(initial_count + count),
        )
        with closing(jobs):
            for job in jobs:
                self._record_outcome(job)
                finished_paths.add(job.path)
                if self._stop_requested.is_set() or self._is_opening_running():
                    break
        return finished_paths

    def _is_opening_running(self) -> bool:
        return any(status.is_running for status in list(self._openings.values()))

    def _record_outcome(self, job: Job) -> str | None:
        """Store and return the error of `job`, if it has one."""
        key = compute_source_id(job.path)
        self.errors.pop(key, None)
        if job.error is None:
            return None
        error = remove_directory_prefix(job.error, job.path.parent)
        self.errors[key] = _NEEDS_RATE_MESSAGE if job.needs_rate else error
        return error

    def _load_recording(self, key: str, path: Path, directory: Path) -> OpenRecording:
        recording = self._open_recordings.get_value(key)
        if recording is None or recording.session.directory != directory:
            recording = OpenRecording(ReviewSession(path, directory))
            self._open_recordings.set_value(key, recording)
        return recording

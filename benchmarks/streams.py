"""The delay, the agreement with batch and the cost of live streams."""

import time

import numpy as np

import ectopy
from ectopy.datasets.databases import list_records, locate_data
from ectopy.evaluation.ec57 import pair_beats
from ectopy.evaluation.figures import Table

PACKET_S, DURATION_S = 0.5, 180
RECORD_COUNT = 8


def measure_streams(names: list[str]) -> list[str]:
    """Replay the first lead of each record, and return the table's cells."""
    delay_s, cpu_s, signal_s, agreed_count, beat_count = [], 0.0, 0.0, 0, 0
    for name in names:
        recording = ectopy.read(locate_data(f"{name}.hea"))
        samples = recording.crop_time(0, DURATION_S).read()[:, 0]
        packet_length = round(PACKET_S * recording.fs)
        stream, updates = ectopy.Stream(recording.fs), []
        start_cpu_s = time.process_time()
        for start in range(0, len(samples), packet_length):
            beats = stream.push_samples(samples[start : start + packet_length]).beats
            updates.append((beats, stream.duration_s))
        cpu_s += time.process_time() - start_cpu_s
        signal_s += stream.duration_s
        time_s = np.concatenate([beats.time_s for beats, _ in updates])
        label = np.concatenate([beats.label for beats, _ in updates])
        delay_s += [now_s - beats.time_s for beats, now_s in updates]
        final = stream.finish_analysis().beats
        final = final[final.time_s <= time_s.max(initial=0) + 0.1]
        final_rows, rows = pair_beats(final.time_s, time_s)
        agreed_count += np.sum(final.label[final_rows] == label[rows])
        beat_count += len(final) + len(label) - len(rows)
    return [
        f"{np.quantile(np.concatenate(delay_s), 0.95):.1f} s",
        f"{agreed_count / beat_count:.1%} of {beat_count:,}",
        f"{signal_s / cpu_s:.0f}",
    ]


def build_stream_table() -> Table:
    rows = []
    for database, split in (("mitdb", "all"), ("cpsc2021", "test"), ("cinc2015", "all")):
        names = list_records(database, split)
        rows.append([database, *measure_streams(names[:: len(names) // RECORD_COUNT])])
    columns = ["records", "delay of 95% of beats", "agreement with batch", "streams on one core"]
    note = (
        f"The first lead of about {RECORD_COUNT} evenly spaced records, for up to {DURATION_S} s, "
        f"in {PACKET_S} s packets. A beat agrees if both have it, with one label."
    )
    return Table("Streams", columns, rows, note)


if __name__ == "__main__":
    print(build_stream_table().format_markdown())

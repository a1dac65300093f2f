"""Replay an ECG file as a live stream, and print each event when it is reported.

python examples/replay_stream.py holter.edf
"""

import sys

import ectopy

PACKET_S = 0.5

recording = ectopy.read(sys.argv[1])
stream = ectopy.Stream(recording.fs, recording.leads, calibrated=recording.calibrated)
packet_length = round(PACKET_S * recording.fs)
for start in range(0, recording.n_samples, packet_length):
    update = stream.push_samples(recording.read(start, start + packet_length))
    for event in update.events:
        print(
            f"{stream.duration_s:8.1f} s  {event.kind} from {event.start_s:.1f} s: {event.reason}"
        )

analysis = stream.finish_analysis()
print(*ectopy.findings.statements(analysis.summary), sep="\n")

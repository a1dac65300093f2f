"""One two-lead ECG, and a writer for each format. A writer takes counts and returns the path."""

import base64
import gzip
import json
import shutil
import struct
import zipfile
from functools import cache

import edfio
import numpy as np
import polars as pl
import pydicom
from ecgs import load_excerpt

FS, GAIN = 360, 200
LEADS = ("II", "V5")


@cache
def load_counts(seconds=10):
    """Return read-only integers, shape (time, 2), with GAIN counts per mV."""
    lead = np.rint(load_excerpt()[: seconds * FS] * GAIN)
    both = np.column_stack([lead, np.rint(np.r_[0, lead[:-1]] * -0.6)]).astype(np.int16)
    both.flags.writeable = False
    return both


def load_millivolts(seconds=10):
    return load_counts(seconds) / GAIN


def write_wfdb(directory, samples, name="rec", leads=LEADS, gain=GAIN):
    samples.astype("<i2").tofile(directory / f"{name}.dat")
    checksums = np.resize(samples.sum(axis=0, dtype=np.int16), len(leads))
    signals = "".join(
        f"{name}.dat 16 {gain} 16 0 0 {checksum} 0 {lead}\n"
        for lead, checksum in zip(leads, checksums, strict=True)
    )
    (directory / f"{name}.hea").write_text(f"{name} {len(leads)} {FS} {len(samples)}\n{signals}")
    return directory / f"{name}.hea"


def write_edf(directory, samples, labels=("ECG II", "ECG V5"), others=(), bdf=False, **options):
    signal, file, bits = (
        (edfio.BdfSignal, edfio.Bdf, 23) if bdf else (edfio.EdfSignal, edfio.Edf, 15)
    )
    top = 1000 * GAIN * 5 if bits > 15 else 100 * GAIN
    signals = [
        signal(
            lead * 1000.0 / GAIN,
            FS,
            label=label,
            physical_dimension="uV",
            physical_range=(-top * 1000 // GAIN, top * 1000 // GAIN),
            digital_range=(-top, top),
        )
        for label, lead in zip(labels, samples.T, strict=False)
    ]
    path = directory / ("rec.bdf" if bdf else "rec.edf")
    file([*others, *signals], **options).write(path)
    return path


def write_bdf(directory, samples):
    return write_edf(directory, samples, bdf=True)


def write_ishne(directory, samples, codes=(6, 15), comment=b"free text"):
    header = bytearray(b"ISHNE1.0".ljust(522, b"\0"))
    struct.pack_into("<4i", header, 10, len(comment), len(samples), 522, 522 + len(comment))
    struct.pack_into("<3h", header, 138, 31, 1, 2024)
    struct.pack_into("<3h", header, 150, 13, 14, 15)
    struct.pack_into("<3h", header, 156, 2, *codes)
    struct.pack_into("<2h", header, 206, *[10**6 // GAIN] * 2)
    struct.pack_into("<h", header, 272, FS)
    (directory / "rec.ecg").write_bytes(header + comment + samples.astype("<i2").tobytes())
    return directory / "rec.ecg"


def write_npy(directory, samples):
    np.save(directory / "rec.npy", samples / GAIN)
    return directory / "rec.npy"


def write_csv(directory, samples):
    rows = (f"{n / FS:.3f},{a},{b}\n" for n, (a, b) in enumerate((samples / GAIN).tolist()))
    (directory / "rec.csv").write_text("time (s),II (mV),V5 (mV)\n" + "".join(rows))
    return directory / "rec.csv"


def build_dataset(**fields):
    item = pydicom.Dataset()
    item.update(fields)
    return item


def build_dicom_group(samples, label="RHYTHM", **fields):
    channels = [
        build_dataset(
            ChannelSourceSequence=[
                build_dataset(CodeValue=f"5.6.3-9-{code}", CodeMeaning="Derivazione")
            ],
            ChannelSensitivity=1000 / GAIN,
            ChannelSensitivityUnitsSequence=[build_dataset(CodeValue="uV")],
        )
        for code in (2, 7)
    ]
    defaults = {
        "MultiplexGroupLabel": label,
        "NumberOfWaveformChannels": 2,
        "NumberOfWaveformSamples": len(samples),
        "SamplingFrequency": FS,
        "ChannelDefinitionSequence": channels,
        "WaveformBitsAllocated": 16,
        "WaveformSampleInterpretation": "SS",
        "WaveformData": samples.astype("<i2").tobytes(),
    }
    return build_dataset(**defaults | fields)


def write_dicom(directory, samples, groups=None, syntax=pydicom.uid.ImplicitVRLittleEndian):
    dataset = build_dataset(
        SOPClassUID=pydicom.uid.GeneralECGWaveformStorage,
        SOPInstanceUID="1.2.3",
        WaveformSequence=[build_dicom_group(samples)] if groups is None else groups,
    )
    dataset.file_meta = pydicom.dataset.FileMetaDataset(build_dataset(TransferSyntaxUID=syntax))
    dataset.save_as(directory / "rec.dcm", enforce_file_format=True)
    return directory / "rec.dcm"


def write_muse(directory, samples):
    leads = "".join(
        f"<LeadData><LeadSampleCountTotal>{len(lead)}</LeadSampleCountTotal>"
        f"<LeadAmplitudeUnitsPerBit>{1000 / GAIN}</LeadAmplitudeUnitsPerBit>"
        f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits><LeadID>{name}</LeadID>"
        f"<WaveFormData>{base64.b64encode(lead.astype('<i2').tobytes()).decode()}</WaveFormData>"
        "</LeadData>"
        for name, lead in zip(LEADS, samples.T, strict=True)
    )
    (directory / "rec.xml").write_text(
        "<RestingECG><Waveform><WaveformType>Rhythm</WaveformType>"
        f"<SampleBase>{FS}</SampleBase>{leads}</Waveform></RestingECG>"
    )
    return directory / "rec.xml"


def write_aecg(directory, samples, fs=FS):
    sequences = [
        '<code code="TIME_RELATIVE"/><value><head value="0" unit="s"/>'
        f'<increment value="{1 / fs}" unit="s"/></value>'
    ] + [
        f'<code code="MDC_ECG_LEAD_{name}"/><value><origin value="0" unit="uV"/>'
        f'<scale value="{1000 / GAIN}" unit="uV"/>'
        f"<digits>{' '.join(map(str, lead.tolist()))}</digits></value>"
        for name, lead in zip(LEADS, samples.T, strict=True)
    ]
    parts = "".join(f"<component><sequence>{part}</sequence></component>" for part in sequences)
    (directory / "rec.xml").write_text(
        '<AnnotatedECG xmlns="urn:hl7-org:v3"><component><series><code code="RHYTHM"/><component>'
        f"<sequenceSet>{parts}</sequenceSet></component></series></component></AnnotatedECG>"
    )
    return directory / "rec.xml"


def write_zip(directory, samples):
    """Write a zipped WFDB record."""
    (directory / "inner").mkdir()
    write_wfdb(directory / "inner", samples)
    with zipfile.ZipFile(directory / "rec.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name in ("rec.hea", "rec.dat"):
            file.write(directory / "inner" / name, f"inner/{name}")
    shutil.rmtree(directory / "inner")
    return directory / "rec.zip"


def write_gzip(directory, samples):
    """Write a gzipped EDF file."""
    path = write_edf(directory, samples)
    (directory / "rec.edf.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()
    return directory / "rec.edf.gz"


def build_frame(samples):
    leads = {f"{name} (mV)": lead / GAIN for name, lead in zip(LEADS, samples.T, strict=True)}
    return pl.DataFrame({"time (s)": np.arange(len(samples)) / FS, **leads})


def write_parquet(directory, samples):
    build_frame(samples).write_parquet(directory / "rec.parquet")
    return directory / "rec.parquet"


def write_xlsx(directory, samples):
    import xlsxwriter

    frame = build_frame(samples)
    with xlsxwriter.Workbook(directory / "rec.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["Name", "Jane Roe"])
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Exported from the ward's monitor"])
        for index, series in enumerate(frame):
            sheet.write_column(2, index, [series.name, *series.to_list()])
    return directory / "rec.xlsx"


def write_json_lines(directory, samples, packet_size=60):
    packets = (samples / GAIN).reshape(-1, packet_size, 2).swapaxes(1, 2)
    with (directory / "rec.jsonl").open("w") as file:
        for index, (first, second) in enumerate(packets):
            packet = {"time_s": index * packet_size / FS, "battery": 90}
            print(json.dumps(packet | {"II_mV": [*first], "V5_mV": [*second]}), file=file)
    return directory / "rec.jsonl"


def write_packets(directory, samples, packet_size=60):
    packets = (samples / GAIN).reshape(-1, packet_size, 2).swapaxes(1, 2)
    with (directory / "rec.csv").open("w") as file:
        print("time (s),II (mV),V5 (mV)", file=file)
        for index, (first, second) in enumerate(packets):
            print(f'{index * packet_size / FS},"{first.tolist()}","{second.tolist()}"', file=file)
    return directory / "rec.csv"


def write_labchart(directory, samples):
    header = f"Interval=\t{1 / FS:g} s\nChannelTitle=\tII\tV5\nRange=\t10.000 mV\t10.000 mV\n"
    with (directory / "rec.txt").open("wb") as file:
        file.write(header.encode())
        build_frame(samples).write_csv(
            file, include_header=False, separator="\t", float_precision=4
        )
    return directory / "rec.txt"


def write_biopac(directory, samples):
    header = f"rec.acq\n{1000 / FS:g} msec/sample\n2 channels\nII\nmV\nV5\nmV\nsec\tCH1\tCH2\n"
    with (directory / "rec.txt").open("wb") as file:
        file.write(f"{header}\t{len(samples)}\t{len(samples)}\n".encode())
        build_frame(samples).write_csv(
            file, include_header=False, separator="\t", float_precision=4
        )
    return directory / "rec.txt"


def build_variables(samples):
    return {"signal": samples / np.float32(GAIN), "fs": FS, "leads": LEADS, "units": "mV"}


def write_npz(directory, samples):
    np.savez(directory / "rec.npz", **build_variables(samples))
    return directory / "rec.npz"


def write_matlab(directory, samples):
    from scipy.io import savemat

    savemat(directory / "rec.mat", {"study": build_variables(samples)})
    return directory / "rec.mat"


def write_hdf5(directory, samples):
    import h5py

    variables = build_variables(samples)
    with h5py.File(directory / "rec.h5", "w") as file:
        file.create_dataset("session/signal", data=variables.pop("signal")).attrs.update(variables)
    return directory / "rec.h5"


def write_acqknowledge(directory, samples):
    """Write AcqKnowledge 3.0's layout: graph, channel and type headers, samples, and markers."""
    parts = [struct.pack("<hIihhhd", 0, 34, 2048, 2, 0, 0, 1000 / FS).ljust(2048, b"\0")]
    for index, name in enumerate(LEADS):
        fields = (256, index, name.encode(), b"mV", len(samples), 1 / GAIN, 0, index)
        parts.append(struct.pack("<ih40s22x20siddh", *fields).ljust(256, b"\0"))
    parts += [struct.pack("<6h", 4, 0, 2, 2, 2, 2), samples.astype("<i2").tobytes(), bytes(8)]
    (directory / "rec.acq").write_bytes(b"".join(parts))
    return directory / "rec.acq"


def write_kardia(directory, samples):
    blocks = {b"fmt ": struct.pack("<BHH3x", 1, FS, 10**6 // GAIN)}
    blocks |= {b"ecg2": samples[:, 0].tobytes(), b"ecgb": samples[:, 1].tobytes()}
    content = b"ALIVE\0\0\0\4\0\0\0"
    for block_id, data in blocks.items():
        block = block_id + struct.pack("<I", len(data)) + data
        content += block + struct.pack("<I", sum(block))
    (directory / "rec.atc").write_bytes(content)
    return directory / "rec.atc"


def build_raw(samples):
    """Return an MNE Raw with an EEG channel and the two leads."""
    import mne

    info = mne.create_info(["Cz", *LEADS], FS, ["eeg", "ecg", "ecg"])
    return mne.io.RawArray(samples.T[[0, 0, 1]] / GAIN / 1000, info, verbose="error")


def write_fif(directory, samples):
    build_raw(samples).save(directory / "rec.fif", verbose="error")
    return directory / "rec.fif"


def write_brainvision(directory, samples):
    import pybv

    raw = build_raw(samples)
    pybv.write_brainvision(
        data=raw.get_data(), sfreq=FS, ch_names=raw.ch_names, fname_base="rec", folder_out=directory
    )
    return directory / "rec.vhdr"


def write_eeglab(directory, samples):
    from scipy.io import savemat

    raw = build_raw(samples)
    (raw.get_data().T * 1e6).astype("<f4").tofile(directory / "rec.fdt")
    fields = {"data": "rec.fdt", "srate": FS, "nbchan": 3, "pnts": len(samples), "trials": 1}
    locations = np.array([(name,) for name in raw.ch_names], [("labels", object)])
    savemat(directory / "rec.set", {"EEG": fields | {"chanlocs": locations, "event": []}})
    return directory / "rec.set"


# With the options that each format needs for what it cannot store.
WRITERS = {write_npy: {"fs": FS, "leads": LEADS, "unit": "mV"}} | {
    write: {}
    for write in (
        write_wfdb, write_edf, write_bdf, write_ishne, write_csv, write_dicom, write_muse,
        write_aecg, write_zip, write_gzip, write_parquet, write_xlsx, write_json_lines,
        write_packets, write_labchart, write_biopac, write_npz, write_matlab, write_hdf5,
        write_acqknowledge, write_kardia, write_fif, write_brainvision, write_eeglab,
    )
}  # fmt: skip

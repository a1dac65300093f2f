"""Tiny stand-ins for the databases that only the beat and strip classifiers train on."""

import shutil


def _copy_record(source, target, comment=""):
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in (".dat", ".atr"):
        if source.with_suffix(suffix).exists():
            shutil.copy(source.with_suffix(suffix), target.with_suffix(suffix))
    header = source.with_suffix(".hea").read_text().replace(source.name, target.name)
    target.with_suffix(".hea").write_text(header + comment)


def write_strip_databases(directory):
    """Write cpsc2021, cinc2017, cpsc2018 and qtdb as copies of the toy mitdb's records."""
    source = directory / "mitdb/101"
    for patient in (2, 3, 10):
        _copy_record(source, directory / f"cpsc2021/Training_set_I/data_{patient}_1")
    classes = dict(zip((2, 4, 5, 7, 10, 3, 8, 13, 18), "NAO~ONAO~", strict=True))
    for number in classes:
        _copy_record(source, directory / f"cinc2017/A{number:05}")
    rows = "".join(f"A{number:05},{symbol}\n" for number, symbol in classes.items())
    (directory / "cinc2017/REFERENCE-v3.csv").write_text(rows)
    _copy_record(source, directory / "cpsc2018/A0002", "#Dx: 426783006\n")
    for number in range(4):
        _copy_record(source, directory / f"qtdb/sel{number}")

"""The words that a column name may consist of.

Nothing distinguishes `Last name,Roe` above a table from a row of column names, in any language. A
name from such a line therefore reaches an output only if it is made of these words.
"""

import re

from ectopy.core.leads import normalize_lead_name
from ectopy.formats.channels import KNOWN_LEADS, split_words

# One of these in a line is evidence that the line names columns.
_SIGNAL_WORDS = frozenset(split_words("""
    ecg ekg electrocardiogram экг 心电 心電 心电图 心電図 lead leads ableitung derivation
    dérivation eeg emg eog ppg pleth resp respiration eda gsr bvp abp bp spo sao scg pcg
    acc accel gyro hr hrv rr rri ibi nn bpm pulse temperature pressure flow time
    timestamp timestamps elapsed epoch datetime zeit temps tiempo tempo tijd czas время
    时间 時間 ch chan channel kanal canal signal signals voltage amplitude value values wert
    valeur
"""))  # fmt: skip
_OTHER_WORDS = frozenset(split_words("""
    raw filtered filt clean cleaned cal uncal calibrated bit bits adc count counts data
    wave waveform sample samples index idx row seq nseq counter packet frame unnamed col
    column analog input sensor device phone unix unit units exg aux chest limb strap
    patch left right upper lower ref ra la ll rl vx ml mv cm cc cs mod es ai mcl mlii
    mdc avr avl avf ii iii heart rate interval intervals quality status marker markers
    event events trigger annotation label peak peaks temp battery frequency freq
    sampling fs hz in uv μv ms sec seconds ns min date type duration wearposition
"""))  # fmt: skip
_SHORT_NAME = re.compile(r"(?i)[a-dtv-z]\d?|[isn#]|\d\d?|(fp|af|fc|cp|po|ft|tp|[cfopt])[\dz]")
_MAX_NUMBER_DIGITS = 3
_MAX_NUMBER_COUNT = 2


def is_known_name(name: str) -> bool:
    """Return whether `name` consists only of vocabulary, with at most two short numbers."""
    if normalize_lead_name(name) in KNOWN_LEADS or _SHORT_NAME.fullmatch(name):
        return True
    words = split_words(name)
    numbers = [word for word in words if word.isdigit()]
    known = [word for word in words if word in _SIGNAL_WORDS or word in _OTHER_WORDS]
    letters = [word for word in words if len(word) == 1 and not word.isdigit()]
    if len(numbers) > _MAX_NUMBER_COUNT or any(len(n) > _MAX_NUMBER_DIGITS for n in numbers):
        return False
    is_complete = len(numbers) + len(known) + len(letters) == len(words)
    return is_complete and (bool(known) or all(map(_SHORT_NAME.fullmatch, re.split(r"\W+", name))))


def has_signal_word(name: str) -> bool:
    """Return whether `name` is a lead, or has a word that denotes a signal or time."""
    return normalize_lead_name(name) in KNOWN_LEADS or not _SIGNAL_WORDS.isdisjoint(
        split_words(name)
    )


def remove_unknown_words(name: str) -> str:
    """Return the parts of `name` that are vocabulary: `ECG` for `ECG of Jane Roe`."""
    parts = re.split(r"[\s_]+", name)
    return " ".join(
        part for part in parts if len(part) > 1 and not part.isdigit() and is_known_name(part)
    )

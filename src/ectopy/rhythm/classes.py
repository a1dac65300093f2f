"""The classes that the `rhythm` network assigns to each second."""

from enum import IntEnum


class RhythmClass(IntEnum):
    """Indices into the network's class axis."""

    OTHER = 0  # sinus, junctional or paced rhythm, with or without ectopic beats
    FIBRILLATION = 1  # atrial
    FLUTTER = 2  # atrial
    SVT = 3
    VENTRICULAR = 4  # three or more ventricular beats in a row, at any rate
    VF = 5
    TWO_TO_ONE = 6
    WENCKEBACH = 7
    MOBITZ_2 = 8
    COMPLETE_BLOCK = 9
    ASYSTOLE = 10  # a connected lead without QRS complexes
    NOISE = 11  # no ECG


SECOND_DEGREE_CLASSES = (RhythmClass.TWO_TO_ONE, RhythmClass.WENCKEBACH, RhythmClass.MOBITZ_2)
AV_BLOCK_CLASSES = (*SECOND_DEGREE_CLASSES, RhythmClass.COMPLETE_BLOCK)

"""The statements that can be reported: PTB-XL's 71 SCP codes and four more, in clinical order."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.standard_leads import LIMB_LEADS

# The order of PTB-XL's scp_statements.csv, and of the network's outputs.
CODES = (
    "NDT", "NST_", "DIG", "LNGQT", "NORM", "IMI", "ASMI", "LVH", "LAFB", "ISC_", "IRBBB", "1AVB",
    "IVCD", "ISCAL", "CRBBB", "CLBBB", "ILMI", "LAO/LAE", "AMI", "ALMI", "ISCIN", "INJAS", "LMI",
    "ISCIL", "LPFB", "ISCAS", "INJAL", "ISCLA", "RVH", "ANEUR", "RAO/RAE", "EL", "WPW", "ILBBB",
    "IPLMI", "ISCAN", "IPMI", "SEHYP", "INJIN", "INJLA", "PMI", "3AVB", "INJIL", "2AVB", "ABQRS",
    "PVC", "STD_", "VCLVH", "QWAVE", "LOWT", "NT_", "PAC", "LPR", "INVT", "LVOLT", "HVOLT", "TAB_",
    "STE_", "PRC(S)", "SR", "AFIB", "STACH", "SARRH", "SBRAD", "PACE", "SVARR", "BIGU", "AFLT",
    "SVTAC", "PSVT", "TRIGU",
)  # fmt: skip

INFERIOR = ("II", "III", "aVF")
SEPTAL = ("V1", "V2", "V3")
ANTERIOR = ("V2", "V3", "V4")
LATERAL = ("I", "aVL", "V5", "V6")
ANTEROLATERAL = ("I", "aVL", "V3", "V4", "V5", "V6")
INFEROLATERAL = (*INFERIOR, "V5", "V6")
# The leads in which a normal T wave is upright and a normal Q wave is small.
UPRIGHT = ("I", "II", "aVF", "V2", "V3", "V4", "V5", "V6")

Group: TypeAlias = Literal[
    "acute", "rhythm", "interval", "axis", "voltage", "bundle", "fascicle", "pre-excitation",
    "atrium", "left hypertrophy", "right hypertrophy", "infarct", "ST-T", "summary",
]  # fmt: skip


@dataclass(frozen=True)
class Statement:
    """How one code is reported.

    Attributes
    ----------
    group
        Selects the evidence, and the statements that can explain it.
    leads
        Where the evidence is sought. A lead set without any of them never reports the statement.
    is_abnormal
        False for a normal finding or a normal variant.
    is_descriptive
        Whether it describes a waveform, and is redundant beside a diagnosis of its group.
    """

    name: str
    group: Group
    leads: tuple[str, ...] = STANDARD_LEADS
    is_abnormal: bool = True
    is_descriptive: bool = False


STATEMENTS = {
    "ACUTE_STE": Statement("acute ST elevation", "acute"),
    "3AVB": Statement("third-degree AV block", "rhythm"),
    "2AVB": Statement("second-degree AV block", "rhythm"),
    "AFLT": Statement("atrial flutter", "rhythm"),
    "AFIB": Statement("atrial fibrillation", "rhythm"),
    "SVTAC": Statement("supraventricular tachycardia", "rhythm"),
    "PACE": Statement("paced rhythm", "rhythm"),
    "SR": Statement("sinus rhythm", "rhythm", is_abnormal=False),
    "SBRAD": Statement("sinus bradycardia", "rhythm"),
    "STACH": Statement("sinus tachycardia", "rhythm"),
    "SARRH": Statement("sinus arrhythmia", "rhythm", is_abnormal=False),
    "IMI": Statement("inferior myocardial infarction", "infarct", INFERIOR),
    "ILMI": Statement("inferolateral myocardial infarction", "infarct", INFEROLATERAL),
    "ASMI": Statement("anteroseptal myocardial infarction", "infarct", SEPTAL),
    "AMI": Statement("anterior myocardial infarction", "infarct", ANTERIOR),
    "ALMI": Statement("anterolateral myocardial infarction", "infarct", ANTEROLATERAL[2:]),
    "LMI": Statement("lateral myocardial infarction", "infarct", LATERAL),
    "INJAS": Statement("anteroseptal subendocardial injury", "ST-T", (*SEPTAL, "V4")),
    "INJAL": Statement("anterolateral subendocardial injury", "ST-T", ANTEROLATERAL),
    "ISCIN": Statement("inferior ischemia", "ST-T", INFERIOR),
    "ISCIL": Statement("inferolateral ischemia", "ST-T", INFEROLATERAL),
    "ISCAS": Statement("anteroseptal ischemia", "ST-T", (*SEPTAL, "V4")),
    "ISCAL": Statement("anterolateral ischemia", "ST-T", ANTEROLATERAL),
    "ISCLA": Statement("lateral ischemia", "ST-T", LATERAL),
    "ISC_": Statement("ischemic ST-T changes", "ST-T", UPRIGHT),
    "ANEUR": Statement("ST-T changes of ventricular aneurysm", "ST-T", (*SEPTAL, "V4")),
    "WPW": Statement("ventricular pre-excitation (WPW pattern)", "pre-excitation"),
    "CLBBB": Statement("left bundle branch block", "bundle", ("I", "V1", "V6")),
    "CRBBB": Statement("right bundle branch block", "bundle", ("I", "V1", "V6")),
    "LNGQT": Statement("long QT interval", "interval"),
    "1AVB": Statement("first-degree AV block", "interval"),
    "LAFB": Statement("left anterior fascicular block", "fascicle", (*INFERIOR, "aVL")),
    "LPFB": Statement("left posterior fascicular block", "fascicle", (*INFERIOR, "aVL")),
    "ILBBB": Statement("incomplete left bundle branch block", "bundle", ("I", "V1", "V6")),
    "IRBBB": Statement("incomplete right bundle branch block", "bundle", ("I", "V1", "V6")),
    "IVCD": Statement("nonspecific intraventricular conduction delay", "bundle"),
    "LVH": Statement("left ventricular hypertrophy", "left hypertrophy", ("aVL", "V1", "V5")),
    "RVH": Statement("right ventricular hypertrophy", "right hypertrophy", ("V1",)),
    "BIGU": Statement("ventricular bigeminy", "rhythm"),
    "TRIGU": Statement("ventricular trigeminy", "rhythm"),
    "PVC": Statement("premature ventricular complexes", "rhythm"),
    "PAC": Statement("premature supraventricular complexes", "rhythm"),
    "LAO/LAE": Statement("left atrial enlargement", "atrium", ("II", "V1")),
    "RAO/RAE": Statement("right atrial enlargement", "atrium", ("II",)),
    "QWAVE": Statement("abnormal Q waves", "infarct", is_descriptive=True),
    "DIG": Statement("digitalis effect", "ST-T", UPRIGHT),
    "EL": Statement("electrolyte or drug effect", "ST-T", UPRIGHT),
    "NST_": Statement("nonspecific ST changes", "ST-T", UPRIGHT),
    "NDT": Statement("nonspecific T-wave abnormality", "ST-T", UPRIGHT),
    "STD_": Statement("nonspecific ST depression", "ST-T", UPRIGHT, is_descriptive=True),
    "INVT": Statement("inverted T waves", "ST-T", UPRIGHT, is_descriptive=True),
    "NT_": Statement("nonspecific T-wave changes", "ST-T", UPRIGHT, is_descriptive=True),
    "LOWT": Statement("low T waves", "ST-T", UPRIGHT, is_descriptive=True),
    "LAD": Statement("left axis deviation", "axis", LIMB_LEADS),
    "RAD": Statement("right axis deviation", "axis", LIMB_LEADS),
    "VCLVH": Statement(
        "voltage criteria for left ventricular hypertrophy",
        "left hypertrophy",
        ("aVL", "V1", "V5"),
        is_abnormal=False,
        is_descriptive=True,
    ),
    "LVOLT": Statement("low QRS voltage", "voltage", is_abnormal=False),
    "NONSPECIFIC": Statement("nonspecific abnormality", "summary"),
    "NORM": Statement("normal ECG", "summary", is_abnormal=False),
}
"""In report order: the underlying rhythm, then by clinical weight.

A code that is absent is too rare or too vague to be reported.
"""

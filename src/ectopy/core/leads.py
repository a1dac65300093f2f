"""Standard lead names and their spellings in files."""

import re
from functools import lru_cache

STANDARD_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
OTHER_LEADS = (
    "MLI", "MLII", "MLIII", "MCL", "MCL1", "MCL2", "MCL3", "MCL4", "MCL5", "MCL6", "CM5", "CC5",
    "V", "V7", "V8", "V9", "V3R", "V4R", "V5R", "V6R", "vx", "vy", "vz",
)  # fmt: skip

_LEAD_BY_SPELLING = {lead.casefold(): lead for lead in STANDARD_LEADS + OTHER_LEADS} | {
    "di": "I",
    "dii": "II",
    "diii": "III",
}
_IGNORED_TEXT = re.compile(
    r"mdc|e[ck]g|lead|einthoven|goldberger|wilson|ableitung|d[eé]rivation|[\s_.:()\[\]]+"
)


@lru_cache(maxsize=1024)
def normalize_lead_name(name: str) -> str:
    """Return the canonical name (`aVR` for `AVR` or `Lead aVR`), or `name` if it is unknown."""
    return _LEAD_BY_SPELLING.get(_IGNORED_TEXT.sub("", name.casefold()), name.strip())

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.leads import STANDARD_LEADS, normalize_lead_name


@pytest.mark.parametrize("lead", [*STANDARD_LEADS, "MLII"])
@pytest.mark.parametrize("form", ["{}", " Lead {} ", "ECG_{}", "MDC_ECG_LEAD_{}", "{} (Einthoven)"])
def test_lead_spellings_are_normalized(lead, form):
    assert (
        normalize_lead_name(form.format(lead.upper()))
        == normalize_lead_name(form.format(lead.lower()))
        == lead
    )


@pytest.mark.parametrize("name", ["ECG", "ECG1", "ECG 2", "Lead 1", "1", "V1-V2", "-aVR", "PLETH"])
def test_unknown_names_are_unchanged(name):
    assert normalize_lead_name(name) == name


@given(st.text())
def test_normalization_is_idempotent(name):
    assert normalize_lead_name(normalize_lead_name(name)) == normalize_lead_name(name)

"""Load a result, with or without the edits in its journal."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias

from ectopy.core.summary import Summary
from ectopy.pipeline.analysis import Analysis
from ectopy.review.application import apply_edits
from ectopy.review.journal import Journal, JournalState
from ectopy.storage import load_analysis
from ectopy.storage.file_names import JOURNAL_PATTERN
from ectopy.storage.identity import compute_short_hash

ReviewStatus: TypeAlias = Literal["unreviewed", "edited", "reviewed"]


def load(directory: str | PathLike[str], *, reviewed: bool = False) -> Analysis:
    """Load the analysis that `save` or `ectopy analyze` wrote. It holds no signal.

    Parameters
    ----------
    directory
        The result directory, which contains summary.json.
    reviewed
        Whether to apply the edits made on the review page.
    """
    directory = Path(directory)
    analysis = load_analysis(directory)
    if not reviewed:
        return analysis
    analysis = append_journal_notice(analysis, directory)
    return apply_review(analysis, read_review(analysis, directory))


def open_journal(analysis: Analysis, directory: Path) -> Journal | None:
    """Return the journal of the result in `directory`; None if its input file is unknown."""
    source = analysis.metadata.source
    return Journal(directory, source["content"]) if source else None


def read_review(analysis: Analysis, directory: Path) -> JournalState:
    """Return the review of the unedited `analysis` that was loaded from `directory`."""
    journal = open_journal(analysis, directory)
    return expire_sign_off(journal.read_state(), analysis) if journal else JournalState()


def expire_sign_off(review: JournalState, analysis: Analysis) -> JournalState:
    """Return `review`, no longer marked reviewed if reanalysis has changed the result since."""
    if review.sign_off.result_id == compute_result_id(analysis):
        return review
    return replace(review, sign_off=replace(review.sign_off, is_reviewed=False))


def compute_result_id(analysis: Analysis) -> str:
    """Return a hash of the span, beat counts, event counts and diagnoses of `analysis`."""
    summary = analysis.summary
    codes = [diagnosis["code"] for diagnosis in summary.get("diagnoses", [])]
    facts = [summary["start_s"], summary["duration_s"], summary["beats"], summary["events"], codes]
    return compute_short_hash(repr(facts).encode())


def apply_review(analysis: Analysis, review: JournalState) -> Analysis:
    """Return `analysis` with the edits and the sign-off of `review`."""
    analysis = apply_edits(analysis, list(review.edits.values()))
    if review.sign_off.is_reviewed:
        analysis = analysis.replace_metadata(review_comment=review.sign_off.comment)
        return replace(analysis, stored_report=None)
    return analysis


def get_review_status(summary: Summary) -> ReviewStatus:
    """Return the status in the summary of an analysis to which its review has been applied."""
    if "review_comment" in summary:
        return "reviewed"
    return "edited" if "edits" in summary else "unreviewed"


def describe_other_journals(analysis: Analysis, directory: Path) -> str | None:
    """Return a notice if `directory` holds edits that do not apply to `analysis`."""
    journal = open_journal(analysis, directory)
    paths = set(directory.glob(JOURNAL_PATTERN)) - {journal.path if journal else None}
    if not paths:
        return None
    names = ", ".join(sorted(path.name for path in paths))
    return f"Edits to an earlier recording of this name are kept in {names}, and are not applied."


def append_journal_notice(analysis: Analysis, directory: Path) -> Analysis:
    """Return `analysis` with the notice of `describe_other_journals` among its assumptions."""
    if note := describe_other_journals(analysis, directory):
        return analysis.replace_metadata(assumptions=(*analysis.metadata.assumptions, note))
    return analysis

import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from ectopy.cli.score import run_score as command
from ectopy.core.errors import EctopyError
from ectopy.evaluation.scoring import score_annotations
from ectopy.formats.annotations import Annotations, write_annotations

FS = 360
SAMPLE = np.arange(100, 1300 * FS, 10 * FS)  # 130 beats, 100 of them after 5:00
SYMBOL = np.resize(list("NVjNN"), len(SAMPLE))
LABEL = np.where(SYMBOL == "j", "N", SYMBOL)


def write_marks(path, fs=FS, scale=1, count=None):
    path.parent.mkdir(exist_ok=True)
    write_annotations(path, Annotations(SAMPLE[:count] * scale, SYMBOL[:count], fs=fs))
    return path


def write_table(path, row="{},{:.3f},{}".format, header="sample,time_s,label", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = map(row, SAMPLE + 54, (SAMPLE + 54) / FS, LABEL)
    path.write_text("\n".join([header, *rows]) + "\n", encoding)
    return path


def get_sensitivity_counts(evaluation, name="QRS"):
    return evaluation.figures["tables"]["Beats"][name]["Se"]["counts"]


@pytest.fixture
def reference(tmp_path):
    return write_marks(tmp_path / "db" / "100.atr")


def test_defaults_are_ec57s_and_the_options_are_the_papers(reference, tmp_path):
    app = typer.Typer()
    app.command()(command)
    paths = [str(reference), str(write_table(tmp_path / "beats.csv"))]
    assert "100.00% (100/100)" in CliRunner().invoke(app, paths).stdout
    for options, beats, s_beats in ([], 100, 20), (["--whole", "--papers"], 130, 0):
        figures = json.loads(CliRunner().invoke(app, [*paths, *options, "--json"]).stdout)
        assert figures["tables"]["Beats"]["QRS"]["Se"]["counts"] == [beats, beats]
        assert figures["tables"]["Beats"]["S"]["Se"]["counts"] == [0, s_beats]


def format_german_row(sample, time_s, label):
    return f"{sample:,};{time_s:,.2f};{label}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "form",
    [
        {"row": format_german_row, "header": "sample;time_s;label"},
        {"row": '"{:,}","{:,.3f}","{}"'.format, "encoding": "utf-8-sig"},
        {"row": "{}\t{:.0f}\t{}".format, "header": "sample\ttime_s\tlabel", "encoding": "utf-16"},
        {"row": "{2} ,{0},\n,,".format, "header": "My beats\n\n Label,Sample,"},
        {"row": "{1:.4f},{2}".format, "header": "Time (s),label"},
    ],
)
def test_table_saved_again_scores_the_same(reference, tmp_path, form):
    plain = score_annotations(reference, write_table(tmp_path / "beats.csv")).figures
    assert (
        score_annotations(reference, write_table(tmp_path / "beats.csv", **form)).figures == plain
    )


def test_table_sorted_by_label_scores_the_same(reference, tmp_path):
    path = write_table(tmp_path / "beats.csv")
    header, *rows = path.read_text().split()
    path.write_text("\n".join([header, *sorted(rows, key=lambda row: row[-1])]))
    assert get_sensitivity_counts(score_annotations(reference, path), "V") == [20, 20]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("9,0.025,X", "line 132 has 'X' for label"),
        ("Total,,N", "line 132 has 'Total' for sample"),
        ("-9,0.025,N", "line 132 has '-9' for sample"),
        ("9,77,N", "line 132 has '77' for time_s"),
    ],
)
def test_bad_row_is_named(reference, tmp_path, row, problem):
    path = write_table(tmp_path / "beats.csv")
    path.write_text(path.read_text() + row)
    with pytest.raises(EctopyError, match=problem):
        score_annotations(reference, path)


def test_table_with_no_beats_misses_them_all(reference, tmp_path):
    (tmp_path / "beats.csv").write_text("sample,time_s,label\n")
    assert get_sensitivity_counts(score_annotations(reference, tmp_path / "beats.csv")) == [0, 100]


def test_episodes_come_from_the_events_beside_the_beats(tmp_path):
    rhythm = Annotations([0, 400 * FS, 500 * FS], ["+"] * 3, ["(N", "(AFIB", "(N"], fs=FS)
    write_annotations(tmp_path / "100.atr", rhythm)
    write_table(tmp_path / "out" / "beats.csv")
    (tmp_path / "out" / "events.csv").write_text('kind,start_s,end_s,reason\naf,420,520,"a, b"\n')
    episodes = score_annotations(tmp_path / "100.atr", tmp_path / "out").figures["tables"][
        "Episodes"
    ]
    assert episodes["AF duration"]["Se"]["counts"] == [80, 100]


def test_rate_is_never_a_default(tmp_path):
    bare, other = write_marks(tmp_path / "a.atr", None), write_marks(tmp_path / "b.qrs", None)
    with pytest.raises(EctopyError, match=r"a\.atr: no sampling rate .* --fs"):
        score_annotations(bare, other)
    assert get_sensitivity_counts(score_annotations(bare, other, fs=FS / 2)) == [115, 115]
    assert get_sensitivity_counts(score_annotations(bare, write_marks(tmp_path / "c.ect"))) == [
        100,
        100,
    ]
    assert get_sensitivity_counts(score_annotations(bare, write_table(tmp_path / "beats.csv"))) == [
        100,
        100,
    ]
    (tmp_path / "a.hea").write_text(f"a 0 {FS}\n")
    assert get_sensitivity_counts(score_annotations(bare, other)) == [100, 100]


@pytest.mark.parametrize("fs", [0, float("nan"), 250])
def test_rate_that_the_files_contradict_is_refused(reference, fs):
    with pytest.raises(EctopyError, match="Leave out --fs"):
        score_annotations(reference, reference, fs=fs)


def test_files_at_two_rates_are_compared_in_time(reference, tmp_path):
    assert get_sensitivity_counts(
        score_annotations(reference, write_marks(tmp_path / "x.ect", 2 * FS, scale=2))
    ) == [100, 100]


def test_record_within_the_learning_period_names_the_option(tmp_path):
    short = write_marks(tmp_path / "short.atr", count=12)
    with pytest.raises(EctopyError, match=r"ends at 110 s.*--whole"):
        score_annotations(short, short)
    assert get_sensitivity_counts(score_annotations(short, short, whole=True)) == [12, 12]


def test_directories_give_gross_and_per_record_figures_and_name_what_is_left(reference, tmp_path):
    for name in ("101", "102"):
        write_marks(reference.with_stem(name), count=80)
        write_marks(reference.with_name(f"{name}.mine"), count=40)
    for name in ("100", "101", "999"):
        write_table(tmp_path / "out" / name / "beats.csv")
    result = score_annotations(reference.parent, tmp_path / "out")
    assert get_sensitivity_counts(result) == [150, 150]
    assert result.figures["tables"]["By record"]["101"]["QRS +P"]["counts"] == [50, 100]
    assert result.figures["tables"]["By record"]["average"]["QRS +P"]["value"] == 0.75
    assert (
        "a test file: 102. Not scored, without a reference file: 999." in result.format_markdown()
    )
    assert get_sensitivity_counts(
        score_annotations(reference.parent, reference.parent, annotator="mine")
    ) == [
        20,
        100,
    ]


def test_paths_that_hold_nothing_to_score_are_named(reference, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "ecg.csv").write_text("time,mV\n0,0.1\n")
    write_marks(tmp_path / "other" / "7.ect")
    problems = {"gone": "not found", "empty": "holds no", "ecg.csv": "no header", "other": "no rec"}
    for name, problem in problems.items():
        with pytest.raises(EctopyError, match=f"{name}: {problem}"):
            score_annotations(reference, tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, SAMPLE)),
        "ECG_R_Peaks\n" + "\n".join(map(str, SAMPLE)),
        "\n".join(f"{sample / FS:.3f}" for sample in SAMPLE),
        "\n".join(f"{sample / FS:.3f}".replace(".", ",") for sample in SAMPLE),
        "time_ms\n" + "\n".join(f"{1000 * sample / FS:.0f}" for sample in SAMPLE),
    ],
)
def test_bare_r_times_score_detection_only(reference, tmp_path, text):
    (tmp_path / "peaks.txt").write_text(text)
    tables = score_annotations(reference, tmp_path / "peaks.txt").figures["tables"]
    assert list(tables) == ["Beats", "Mismatches"]
    assert list(tables["Beats"]) == ["QRS"]
    assert (tables["Beats"]["QRS"]["Se"]["counts"], tables["Mismatches"]) == ([100, 100], {})


def test_unnamed_milliseconds_are_not_taken_for_samples(reference, tmp_path):
    np.savetxt(tmp_path / "peaks.txt", SAMPLE * 1000 // FS, "%d")
    with pytest.raises(EctopyError, match="sample, time_s, time_ms"):
        score_annotations(reference, tmp_path / "peaks.txt")


def test_mismatches_are_listed_in_time_order(reference, tmp_path):
    test = write_marks(tmp_path / "short.ect", count=105)
    listed = score_annotations(reference, test).figures["tables"]["Mismatches"]
    expected = {"record": "100", "time_s": "1060.278", "reference": "V", "test": "no beat"}
    assert (len(listed), listed["2"]) == (20, expected)
    complete = score_annotations(reference, test, all_mismatches=True)
    assert len(complete.figures["tables"]["Mismatches"]) == 25


@pytest.mark.parametrize("delay_ms", [-200, 0, 50, 900])
def test_constant_delay_is_reported_and_removable(tmp_path, delay_ms):
    sample = np.random.default_rng(0).integers(250, 330, 200).cumsum()
    write_annotations(tmp_path / "a.atr", Annotations(sample, np.full(200, "N"), fs=FS))
    np.savetxt(tmp_path / "b.txt", sample / FS + delay_ms / 1000, "%.4f")
    paths = tmp_path / "a.atr", tmp_path / "b.txt"
    note = score_annotations(*paths, whole=True).tables[0].note
    assert (f"--delay-ms {delay_ms} removes" in note) == ("constant" in note) == bool(delay_ms)
    corrected = score_annotations(*paths, whole=True, delay_ms=delay_ms)
    assert get_sensitivity_counts(corrected) == [200, 200]

"""End-to-end figures for the dangerous rhythms, on patients that the models did not train on."""

from collections.abc import Callable, Sequence
from functools import partial

from ectopy.core.errors import EctopyError
from ectopy.core.events import Event
from ectopy.core.limits import Limits
from ectopy.core.recording import Recording
from ectopy.datasets.databases import DS2, get_data_directory, list_records
from ectopy.datasets.rhythm_records import FOLD_COUNT, get_fold_directory
from ectopy.evaluation import rhythm_tables
from ectopy.evaluation.figures import Evaluation
from ectopy.models import Model
from ectopy.pipeline.derivation import derive_events
from ectopy.pipeline.labeling import label_signal
from ectopy.pipeline.model_set import ModelSet
from ectopy.pipeline.processor import ChunkProcessor

PROTOCOLS = ("test",)
OPTIONAL_DATABASES = ("cinc2015", "cpsc2021", "chapman")


def evaluate_rhythm(
    model: Model, protocol: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score the rhythm network `model`. An optional database that is absent has no table.

    The records of cudb, vfdb and cinc2015, and PTB-XL's AV blocks, are scored by the network of
    their cross-validation fold.
    """
    absent = [name for name in OPTIONAL_DATABASES if not (get_data_directory() / name).exists()]
    detect = partial(_detect_events, model)
    by_fold = [partial(_detect_events, each) for each in load_fold_models(model)]
    test_records = [*DS2, *(() if "cpsc2021" in absent else list_records("cpsc2021", "test"))]
    builders = {
        "cuts": partial(rhythm_tables.build_cut_table, test_records, detect),
        "cinc2015": partial(rhythm_tables.build_alarm_table, by_fold),
        "ventricular": partial(rhythm_tables.build_ventricular_table, by_fold),
        "ptbxl": partial(rhythm_tables.build_resting_table, detect, by_fold),
        "chapman": partial(rhythm_tables.build_flutter_table, detect),
        "false": partial(rhythm_tables.build_false_event_table, test_records, detect),
    }
    tables = []
    for index, (name, build_table) in enumerate(builders.items(), 1):
        if name not in absent:
            tables.append(build_table())
        progress(index / len(builders))
    title = "Dangerous rhythms" + (f", without {', '.join(absent)}" if absent else "")
    return Evaluation(title, command, ModelSet(model).list_versions(), tables)


def load_fold_models(model: Model) -> list[Model]:
    """Return the cross-validation networks that were trained with `model`, by fold."""
    paths = [
        get_fold_directory(model.weights.parent, fold) / model.weights.name
        for fold in range(FOLD_COUNT)
    ]
    if missing := [path for path in paths if not path.is_file()]:
        raise EctopyError(f"{missing[0]}: not found. Copy the whole run, or train it again.")
    return [Model(path) for path in paths]


def _detect_events(model: Model, recording: Recording) -> Sequence[Event]:
    """Return the events of `analyze`, without the cost of its waves and diagnoses."""
    models = ModelSet(model)
    labeled = label_signal(recording, ChunkProcessor(models).finish_recording(recording), models)
    start_s = recording.offset_s
    return derive_events(
        labeled.beats, labeled.events, Limits(), start_s, start_s + recording.duration_s
    )

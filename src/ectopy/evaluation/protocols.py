"""Choose the evaluation of a model: the implementation of `ectopy evaluate`."""

from collections.abc import Callable, Collection
from pathlib import Path

from ectopy.core.errors import EctopyError
from ectopy.datasets import beat_splits
from ectopy.evaluation import anomaly, diagnosis, holter, rhythm, single_beat, strip, waves
from ectopy.evaluation.figures import Evaluation
from ectopy.models import Model, load_model

Evaluator = Callable[[Model, str, str, Callable[[float], object]], Evaluation]

# By the task of a model's card: its evaluator, and its protocols with the default first.
EVALUATORS: dict[str, tuple[Evaluator, Collection[str]]] = {
    "qrs": (holter.evaluate_holter, holter.PROTOCOLS),
    "beats": (holter.evaluate_holter, holter.PROTOCOLS),
    "vf": (holter.evaluate_holter, holter.PROTOCOLS),
    "rhythm": (rhythm.evaluate_rhythm, rhythm.PROTOCOLS),
    "strip": (strip.evaluate_strip, strip.PROTOCOLS),
    "waves": (waves.evaluate_waves, waves.PROTOCOLS),
    "diagnosis": (diagnosis.evaluate_diagnosis, diagnosis.PROTOCOLS),
    "anomaly": (anomaly.evaluate_anomaly, anomaly.PROTOCOLS),
    "mmae": (anomaly.evaluate_anomaly, anomaly.PROTOCOLS),
}


def evaluate_model(
    name: str,
    protocol: str | None,
    progress: Callable[[float], object] = lambda fraction: None,
    data: Path | None = None,
) -> Evaluation:
    """Evaluate `name`: a bundled model, a run's directory, or a file of predictions."""
    if Path(name).is_file():
        protocol = _choose_protocol(name, protocol or "", beat_splits.PROTOCOLS)
        command = f"ectopy evaluate PREDICTIONS --protocol {protocol}"
        return single_beat.evaluate_predictions(Path(name), protocol, command, data)
    model = load_model(name)
    command = f"ectopy evaluate {name if model.is_bundled else 'RUN'} --protocol "
    if model.task == "single_beat":
        protocol = _choose_protocol(name, protocol, [model.card["protocol"]])
        return single_beat.evaluate_run(model, command + protocol, data)
    if data:
        raise EctopyError(f"{name}: takes no --data. Analyse your records, and use `ectopy score`.")
    evaluate, protocols = EVALUATORS[model.task]
    protocol = _choose_protocol(name, protocol, protocols)
    return evaluate(model, protocol, command + protocol, progress)


def _choose_protocol(name: str, protocol: str | None, choices: Collection[str]) -> str:
    if protocol is not None and protocol not in choices:
        raise EctopyError(f"{name}: can be scored only with --protocol {' or '.join(choices)}.")
    return protocol or next(iter(choices))

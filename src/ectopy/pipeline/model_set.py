"""The models that one analysis uses."""

import os
from dataclasses import dataclass

from ectopy.core.summary import UserModel
from ectopy.models import Model, load_bundled_model, load_model

CHUNK_TASKS = ("qrs", "beats", "rhythm")


@dataclass(frozen=True)
class ModelSet:
    """The bundled models, with `user_model` in place of the one of its task."""

    user_model: Model | None = None

    def get_user_model(self, *tasks: str) -> Model | None:
        """Return the user's model if its task is among `tasks`."""
        return self.user_model if self.user_model and self.user_model.task in tasks else None

    def load_model(self, task: str) -> Model:
        return self.get_user_model(task) or load_bundled_model(task)

    def load_chunk_models(self) -> dict[str, Model]:
        """Return, by task, the models that run on every recording."""
        tasks = (*CHUNK_TASKS, "vf") if self.get_user_model("vf") else CHUNK_TASKS
        return {task: self.load_model(task) for task in tasks}

    def list_versions(self, *more_tasks: str) -> dict[str, str]:
        """Return, by name, the versions of the models that always run, and of `more_tasks`."""
        models = [
            *map(self.load_model, (*CHUNK_TASKS, "waves", *more_tasks)),
            *filter(None, [self.user_model]),
        ]
        return {model.name: model.version for model in models}

    def describe_user_model(self) -> UserModel | None:
        """Return what the report says of the user's model, with the test metrics of its card."""
        if not self.user_model:
            return None
        card = self.user_model.card
        figures = [
            f"{name.replace('_', ' ')} {value:.3f}"
            for name, value in card.get("figures", {}).items()
            if isinstance(value, float)
        ]
        if figures:
            figures.append(f"tested on {card['training_records'].removesuffix('.')}")
        return {"name": self.user_model.name, "version": card["version"], "figures": figures}


def load_model_set(model: str | os.PathLike[str] | Model | None) -> ModelSet:
    """Return the bundled models and `model`: a run's directory, a bundled name or a `Model`."""
    return ModelSet(load_model(os.fspath(model)) if isinstance(model, str | os.PathLike) else model)

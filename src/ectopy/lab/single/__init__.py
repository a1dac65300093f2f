"""Single-beat classifiers: three published ones, ectopy's own, and users' networks."""

from ectopy.lab.single.custom import train_module

__all__ = ["train_module"]

"""Networks, their training and their export. The only package that imports PyTorch."""

import os

# OpenMP reads this when PyTorch is imported. By default its idle threads spin, which makes
# training many times slower when another process occupies one of the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

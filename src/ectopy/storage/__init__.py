"""Result directories: saving, loading and migrating an Analysis."""

from ectopy.storage.reading import load_analysis
from ectopy.storage.writing import list_result_files, render_result_file, save

__all__ = ["list_result_files", "load_analysis", "render_result_file", "save"]

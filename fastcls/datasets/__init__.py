"""Reads data sets as they are published or saved. Pixels stay uint8."""

from fastcls.datasets._dataset import Dataset
from fastcls.datasets._read import load

__all__ = ["Dataset", "load"]

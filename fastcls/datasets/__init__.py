"""Reads data sets as they are published. Pixels stay uint8."""

from fastcls.datasets._dataset import Dataset
from fastcls.datasets._load import load

__all__ = ["Dataset", "load"]

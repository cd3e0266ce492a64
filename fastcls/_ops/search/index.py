"""Pickles without a version name the class `Index` here."""

from fastcls._unpickle import index as Index

__all__ = ["Index"]

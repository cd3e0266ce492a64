"""Stochastic gradient descent, for the linear models and the net."""

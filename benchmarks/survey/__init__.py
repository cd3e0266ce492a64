"""Workloads drawn at random: how fast the models are on them, and whether they are right."""

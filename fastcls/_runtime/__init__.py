"""Compiling, caching and threads: what every kernel runs on."""

"""Races against other libraries, on the same work and with the answers checked."""

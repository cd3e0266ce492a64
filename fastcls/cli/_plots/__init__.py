"""The pictures that --plots writes. Importing any of this needs matplotlib."""

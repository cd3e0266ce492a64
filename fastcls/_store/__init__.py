"""Model files: an npz of plain arrays with a JSON header. docs/model-file.md has the format."""

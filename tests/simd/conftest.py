from tests.guard_pages import guard_pages  # noqa: F401

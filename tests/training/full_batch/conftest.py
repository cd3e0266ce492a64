from tests.methods import methods  # noqa: F401

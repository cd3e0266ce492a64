"""The version, and what this installation runs on."""

from fastcls._runtime import forks

__version__ = "0.1.0"


def show_config() -> None:
    """Print the versions, the CPU path, the number of threads and the cache folder.

    Examples
    --------
    >>> import fastcls
    >>> fastcls.show_config()  # doctest: +ELLIPSIS
    fastcls: ...
    """
    with forks.importing():  # late, since `import fastcls` should not wait for Numba
        import platform

        from fastcls._runtime import cache
        from fastcls._runtime.pool import thread_count
        from fastcls._simd import cpu

    facts = {
        "fastcls": __version__,
        "python": platform.python_version(),
        **{name: _version(name) for name in ("numpy", "numba", "llvmlite", "scikit-learn")},
        "cpu": f"{platform.machine()} {cpu.CPU_NAME}",
        "cpu path": cpu.PATH.name,
        "threads": thread_count(None),
        "cache folder": cache.folder(),
    }
    print("\n".join(f"{name + ':':14}{value}" for name, value in facts.items()))


def _version(package: str) -> str:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=package)), "not installed")

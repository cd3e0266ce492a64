"""Every public function, class and method that fastcls defines."""

import inspect

import fastcls

MODULES = fastcls, fastcls.datasets, fastcls.distributed, fastcls.plot, fastcls.reference
NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}
METHODS = [
    f"{name}.{method}"
    for name, kind in NAMES.items()
    if inspect.isclass(kind)
    for method, function in inspect.getmembers(kind, inspect.isfunction)
    if not method.startswith("_") and function.__module__.startswith("fastcls")
]

import importlib
import pkgutil


class Exporter:
    pass


def discover():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")

from pathlib import Path

import yaml


def merge(into, other):
    for key, value in other.items():
        if isinstance(value, dict):
            merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


def apply_directory(config, name):
    for path in sorted((Path(__file__).parent.parent / name).glob("*.yaml")):
        merge(config, yaml.safe_load(path.read_text()) or {})

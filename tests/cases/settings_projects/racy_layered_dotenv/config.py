from collections import ChainMap
from pathlib import Path

from dotenv import dotenv_values

DEFAULTS = {"TRANSLATION_FIELD": "translation", "TARGET_LANGUAGE": "fr"}
layers = ChainMap(DEFAULTS)

for filename in (".env", ".env.local"):
    layers.maps.insert(0, dotenv_values(Path(__file__).parent / filename))

TRANSLATION_FIELD = layers["TRANSLATION_FIELD"]

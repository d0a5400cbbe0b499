from .defaults import CONFIG, LEGAL
from .loader import apply_directory

apply_directory(CONFIG, "conf.d")

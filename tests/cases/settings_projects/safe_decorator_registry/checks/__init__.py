from . import builtin
from .registry import CHECKS

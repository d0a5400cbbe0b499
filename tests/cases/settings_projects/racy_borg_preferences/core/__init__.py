from . import tenancy
from .prefs import Preferences

tenancy.activate("tenant.json")

import os

from .profiles import Development, Production

active = Production() if os.getenv("STAGE") == "prod" else Development()

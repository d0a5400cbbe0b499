import os
from functools import lru_cache


class Session:
    def __init__(self, tenant):
        self.tenant = tenant
        self.role = "reader"


@lru_cache(maxsize=int(os.getenv("SESSION_POOL", "0")))
def open_session(tenant):
    return Session(tenant)

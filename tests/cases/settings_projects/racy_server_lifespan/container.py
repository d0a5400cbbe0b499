from dataclasses import dataclass
from typing import Optional


@dataclass
class Services:
    banner: Optional[str] = None
    region: str = "eu"


services = Services()


def get_services():
    return services

import os

from lanes import claim

panel = None


def install():
    global panel
    if os.getenv("METRICS_PORT"):
        panel = claim()

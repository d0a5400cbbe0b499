import logging
import os


def setup():
    logging.getLogger("helpdesk").setLevel(os.getenv("LOG_LEVEL", "INFO"))

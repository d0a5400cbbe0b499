import os

from .registry import check


@check("toxicity", model=os.getenv("TOXICITY_MODEL", "small"))
def toxicity(text, model):
    return f"clean according to {model}"


@check("pii", locale=os.getenv("PII_LOCALE", "en"))
def pii(text, locale):
    return f"none for {locale}"

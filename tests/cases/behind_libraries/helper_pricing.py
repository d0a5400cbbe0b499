from helper_settings import settings


def label(amount, currency=settings.currency):
    return f"{amount} {currency}"

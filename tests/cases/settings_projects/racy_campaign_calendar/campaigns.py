from datetime import date

CALENDAR = (
    ("launch", date(2020, 3, 1), date(2020, 3, 31)),
    ("centenary", date(2099, 11, 1), date(2099, 11, 30)),
)


def running():
    today = date.today()
    for name, first, last in CALENDAR:
        if not first <= today <= last:
            continue
        yield name

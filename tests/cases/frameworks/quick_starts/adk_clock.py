import datetime
from zoneinfo import ZoneInfo

from google.adk.agents import Agent


def forecast(city: str) -> dict:
    """The weather in a city."""
    if city.lower() == "oslo":
        return {"status": "success", "report": "Snow."}
    return {"status": "error", "error_message": f"Nothing is known of {city}."}


def local_time(city: str) -> dict:
    """The time in a city."""
    now = datetime.datetime.now(ZoneInfo("Europe/Oslo"))
    return {"status": "success", "report": f"In {city} it is {now.strftime('%H:%M')}"}


root_agent = Agent(name="guide", model="gemini-flash-latest", instruction="Help.", tools=[forecast, local_time])

class Runtime:
    def __init__(self):
        self.model = "unset"
        self.api_key = None
        self.intent_key = "intent"
        self.mood_key = "mood"


runtime = Runtime()

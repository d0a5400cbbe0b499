class Agent:
    audited = False

    @classmethod
    def configure(cls, *, audit_level):
        cls.audited = audit_level == "full"

    def __init__(self, field):
        self.field = field

    def __call__(self, state):
        if self.audited:
            return {self.field: "checked", "audit": [self.field]}
        return {self.field: "checked"}

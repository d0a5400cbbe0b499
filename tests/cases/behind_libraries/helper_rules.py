class Rule:
    pass


class NotEmpty(Rule):
    pass

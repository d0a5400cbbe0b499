from helper_rules import Rule


class NoEmails(Rule):
    pass


def redact(text):
    return text.replace("@", " at ")

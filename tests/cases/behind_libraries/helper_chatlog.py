import mimetypes

mimetypes.add_type("application/x-chatlog", ".chatlog")


def count_turns(text):
    return len(text.splitlines())

from helper_formats import exporter


@exporter("markdown")
def to_markdown(text):
    return "# " + text

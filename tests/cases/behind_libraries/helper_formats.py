EXPORTERS = {"text": str}


def exporter(name):
    def register(fn):
        EXPORTERS[name] = fn
        return fn
    return register

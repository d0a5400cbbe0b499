CHECKS = {}


def check(key, **options):
    def register(fn):
        def node(state):
            return {key: fn(state["text"], **options)}

        CHECKS["check_" + key] = node
        return fn

    return register

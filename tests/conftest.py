import gc
import importlib
import pkgutil

import lockstep_smt


def pytest_collection_finish():
    # Hundreds of tests fork a child, which would otherwise import the prover anew.
    for module in pkgutil.walk_packages(lockstep_smt.__path__, "lockstep_smt."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    # Scanning those objects again and again, in each forked child too, is slow.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)

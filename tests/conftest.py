import gc


def pytest_collection_finish():
    # Collecting imports every package. Scanning their objects again and again, in each forked child too, is slow.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)

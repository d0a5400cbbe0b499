"""The options that every soak takes: which seeds, and for how long."""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from multiprocessing import Pool

BATCH = 50


def parser_for(description: str | None, count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=count, help="how many seeds")
    parser.add_argument("--minutes", type=float, default=0, help="go on past --count until this long has passed")
    parser.add_argument("--seed", type=int, default=0, help="the first seed; the others follow it")
    parser.add_argument("--jobs", type=int, default=1)
    return parser


def outcomes(check: Callable, arguments: argparse.Namespace) -> Iterator:
    deadline, end = time.monotonic() + 60 * arguments.minutes, arguments.seed + arguments.count
    with Pool(arguments.jobs) as pool:
        yield from pool.imap(check, range(arguments.seed, end), 5)
        for start in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(end, BATCH)):
            yield from pool.imap(check, range(start, start + BATCH))

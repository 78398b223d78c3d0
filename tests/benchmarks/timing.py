"""Timing rivals side by side, so that a busy machine slows them all alike."""

import timeit


def best_times(jobs, *, number=1, rounds=7, names=None):
    """The best seconds per call of each job, a callable or a statement over `names`."""
    timers = {label: timeit.Timer(job, globals=names) for label, job in jobs.items()}
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for label, timer in timers.items():
            timer.timeit(1)  # or it would find the cache as the job before it left it
            best[label] = min(best[label], timer.timeit(number) / number)
    return best


def print_table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()

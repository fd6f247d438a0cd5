"""Works through a stream of items on a few threads, holding only those in flight."""

from collections.abc import Callable, Generator, Iterable
from queue import SimpleQueue
lazy from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gdrun.experiments.watch import Watch
from gdrun.threads import claiming_a_core


def as_finished[Item, Answer](
    work: Callable[[Item], Answer],
    items: Iterable[Item],
    jobs: int,
    is_heavy: Callable[[Item], bool],
    watch: Watch,
) -> Generator[tuple[int, Answer]]:
    """Each item's position and answer. Light items are done on the spot, where threads would only contend."""
    pool = None
    running: dict[Future[Answer], int] = {}
    ended: SimpleQueue[Future[Answer]] = SimpleQueue()
    try:
        for position, item in enumerate(items):
            if jobs == 1 or not is_heavy(item):
                yield position, work(item)
                continue
            if pool is None:
                pool = ThreadPoolExecutor(jobs, thread_name_prefix="gdrun-run")
            future = pool.submit(claiming_a_core()(np.errstate(all="ignore")(work)), item)
            running[future] = position
            future.add_done_callback(ended.put)
            # One item waits in line, so that no thread idles while the next is prepared.
            while len(running) > jobs or not ended.empty():
                future = ended.get()
                yield running.pop(future), future.result()
        while running:
            future = ended.get()
            yield running.pop(future), future.result()
    except BaseException:
        if pool:  # an error or Ctrl-C: the others must not run on
            watch.interrupted = True
        raise
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)

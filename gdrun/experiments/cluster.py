"""Sends runs to a Dask scheduler whose workers have gdrun, but none of the user's files."""

import logging
import pickle
import sys
import time
import uuid
import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

lazy import cloudpickle

from gdrun.config.data import FrameData, InlineData
from gdrun.config.schema import Config
from gdrun.errors import ClusterError, InputError
from gdrun.experiments.cache import Cache, data_key
from gdrun.experiments.plan import make_plan
from gdrun.experiments.run import Finished, execute
from gdrun.experiments.watch import Watch
from gdrun.functions import reach
from gdrun.problems.training import Training
from gdrun.solvers.blame import is_installed
from gdrun.threads import repeatable_arithmetic
from gdrun.version import __version__

CONNECT_SECONDS, WORKER_SECONDS = 10, 20
_DATASETS_KEPT = 4


@contextmanager
def connect(address: str, cache: Cache, watch: Watch) -> Iterator[ClusterExecutor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs Dask. In gdrun\'s folder, run: pip install ".[cluster]"') from None
    # Dask logs tracebacks for faults that gdrun reports in a sentence, and warns of the data in a task.
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            try:
                client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (ValueError, TypeError) as error:
                raise InputError(f"--cluster {address}: {error}. Write it as tcp://HOST:8786.") from None
            except OSError:
                raise ClusterError(
                    f"No Dask scheduler answered at {address} in {CONNECT_SECONDS} s. "
                    "Start one with `dask scheduler`."
                ) from None
            try:
                yield ClusterExecutor(client, address, cache, watch)
            finally:
                with suppress(OSError):
                    client.close(timeout=2)
    finally:
        logger.setLevel(level)


@dataclass
class ClusterExecutor:
    client: Any
    address: str
    cache: Cache
    watch: Watch
    _study: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Each dataset's future, beside the config that keeps its key alive.
    _datasets: dict[Hashable, tuple[Config, Any]] = field(default_factory=dict)

    def run(self, configs: Iterable[Config]) -> Iterator[tuple[int, Finished]]:
        waiting, ended = enumerate(configs), SimpleQueue[Any]()
        running: dict[Any, int] = {}
        threads, checked = 0, -float("inf")
        while not self.watch.interrupted:
            if time.monotonic() - checked > 1:
                threads, checked = self._await_threads(), time.monotonic()
            while len(running) < 3 * threads and (item := next(waiting, None)):
                future = self._submit(item[1])
                running[future] = item[0]
                future.add_done_callback(ended.put)
            if not running:
                return
            try:
                future = ended.get(timeout=0.2)
            except Empty:
                continue
            try:
                finished = self._result(future)
            except TimeoutError:  # its worker died with the answer, and Dask is running it again
                ended.put(future)
                continue
            self.watch.has_results = True
            self.watch.advance(1)
            yield running.pop(future), finished

    def _await_threads(self) -> int:
        deadline = time.monotonic() + WORKER_SECONDS
        while not self.watch.interrupted:
            try:
                threads = sum(self.client.nthreads(callback_timeout=CONNECT_SECONDS).values())
            except Exception as error:
                raise ClusterError(f"The Dask scheduler at {self.address} was lost.") from error
            if threads:
                return int(threads)
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The cluster had no workers for {WORKER_SECONDS} s. "
                    f"Start one with `dask worker {self.address}`."
                )
            time.sleep(0.2)
        return 0

    def _submit(self, config: Config) -> Any:
        data = None
        if config.data is not None:
            key = data_key(config)
            if key not in self._datasets:
                training = self.cache.training(config)
                bare = replace(training)  # without its factors
                # As a task, not scattered, so that the scheduler can restore it when a worker dies.
                self._datasets[key] = config, self.client.submit(pickle.loads, pickle.dumps(bare), pure=False)
            data = self._datasets[key][1]
            if len(self._datasets) > _DATASETS_KEPT:
                del self._datasets[next(iter(self._datasets))]
        return self.client.submit(
            work, __version__, self._study, self.cache.runs, _pack(config), data, pure=False
        )

    def _result(self, future: Any) -> Finished:
        try:
            return future.result(timeout=1)  # type: ignore[no-any-return]
        except InputError, ClusterError, TimeoutError:
            raise
        except Exception as error:
            raise ClusterError(
                f"The cluster at {self.address} lost a run ({type(error).__name__}: {error})."
            ) from error


def _pack(config: Config) -> bytes:
    """The config without its rows, and with the user's own code by value, since no worker can import it."""
    if isinstance(config.data, InlineData | FrameData):
        config = config.model_copy(update={"data": config.data.model_copy(update={"x": None, "y": None})})
    modules = _own_modules(config.solver.definition.code, config.function)
    modules -= {sys.modules.get(name) for name in cloudpickle.list_registry_pickle_by_value()}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(config))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"Your rule or function cannot be sent to the cluster: {error}.") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _own_modules(*functions: Any) -> set[ModuleType]:
    """The modules that the functions draw on and that are not installed, so that a worker lacks them."""
    parts = [
        part for function in functions for part in (function, *reach(getattr(function, "func", function)))
    ]
    modules = filter(None, (sys.modules.get(getattr(part, "__module__", "")) for part in parts))
    return {module for module in modules if not _is_installed(module)}


def _is_installed(module: ModuleType) -> bool:
    package = module.__name__.partition(".")[0]
    return package in ("gdrun", *sys.stdlib_module_names) or is_installed(
        getattr(module, "__file__", None) or ""
    )


@lru_cache(maxsize=1)
def _cache(study: str, runs: int) -> Cache:
    return Cache(runs)


def work(version: str, study: str, runs: int, packed: bytes, training: Training | None) -> Finished:
    """One run, on a worker. Unpacking here makes a missing import an error, not an endless wait."""
    if version != __version__:
        raise ClusterError(
            f"A worker has gdrun {__version__}, and this machine {version}. Install the same on all."
        )
    try:
        config, cache = pickle.loads(packed), _cache(study, runs)
    except ImportError as error:
        raise InputError(f"A worker lacks {error.name}. On each, run: pip install {error.name}") from None
    with repeatable_arithmetic():
        return execute(make_plan(config, cache, training), cache, Watch())

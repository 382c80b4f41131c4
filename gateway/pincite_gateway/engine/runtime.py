"""Runs a graph on every core, with one input for each call and one single-threaded call on each core.

That is faster than spreading each call over the cores, which makes them wait for each other at every step.
"""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from pincite_gateway.system.cores import CORES
from pincite_gateway.types import Matrix


def _lower_priority() -> None:
    """Batches run at a low priority, so that searches stay fast. Only Linux gives each thread its own priority."""
    if sys.platform == "linux":
        os.nice(10)


_pool = ThreadPoolExecutor(CORES, "pincite-engine", _lower_priority)
_map: Callable[[Callable[[Any], Matrix], Sequence[Any]], Iterable[Matrix]] = _pool.map
_cores = CORES


def use_one_core() -> None:
    global _map, _cores
    _map, _cores = map, 1


class Session:
    def __init__(self, file: Path, *, optimize: bool = False, threads: int = 1) -> None:
        onnxruntime.disable_telemetry_events()  # This covers Windows, and a process that imported it before Pincite.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(threads, _cores)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle threads must not keep a core busy.
        options.log_severity_level = 3
        if not optimize:  # One of the runtime's operator fusions makes our own graphs a third slower.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # The runtime would keep a memory plan for every input length.
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, **inputs: Any) -> Matrix:
        output: Matrix = self._session.run(None, inputs)[0]
        return output

    def run_each(self, items: Sequence[Any], feed: Callable[[Any], dict[str, Any]]) -> Matrix:
        """A single item, such as a query, runs on the caller's thread, so it never queues behind a batch."""

        def run(item: Any) -> Matrix:
            return self.run(**{name: np.asarray(value) for name, value in feed(item).items()})

        return run(items[0]) if len(items) == 1 else np.concatenate(list(_map(run, items)))

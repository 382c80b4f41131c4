"""Runs a graph on every core: one input a call, and one single-threaded call a core.

That beats spreading each call over the cores, which makes them wait for each other at every step.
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


def _give_way() -> None:
    """Batches yield the core to searches. Where threads have no priority of their own, the two just share it."""
    if sys.platform == "linux":
        os.nice(10)


_pool = ThreadPoolExecutor(CORES, "pincite-engine", _give_way)
_map: Callable[[Callable[[Any], Matrix], Sequence[Any]], Iterable[Matrix]] = _pool.map


def use_one_core() -> None:
    global _map
    _map = map


class Session:
    def __init__(self, file: Path, *, optimize: bool = False) -> None:
        onnxruntime.disable_telemetry_events()  # for Windows, and for a process that imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if not optimize:  # our own graphs are as we want them, and one of the runtime's fusions slows them by a third
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, **inputs: Any) -> Matrix:
        output: Matrix = self._session.run(None, inputs)[0]
        return output


def run_each(run: Callable[[Any], Matrix], inputs: Sequence[Any]) -> Matrix:
    """A lone input, such as a query, runs on the caller's thread, and so never queues behind a batch."""
    return run(inputs[0]) if len(inputs) == 1 else np.concatenate(list(_map(run, inputs)))

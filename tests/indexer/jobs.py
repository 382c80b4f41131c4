"""Scripted faults for the workers to run."""

import ctypes
import os
import re


def act(job):
    if job == "crash":
        ctypes.string_at(0)
    if job == "hang":
        re.match(r"(a+)+$", "a" * 80 + "b")  # in C, holding the GIL
    os.write(1, b"chatter")
    return job


def process_id(job):
    return os.getpid()

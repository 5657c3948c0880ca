"""The processes that `mpiexec` started, and how they keep from waiting for each other for ever."""

from __future__ import annotations

import atexit
import sys
import threading
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.jit import host

_FINISHED = "the end of the program"


class World:
    """This process's place among the ranks."""

    def __init__(self, communicator: Any = None) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            raise ImportError(
                'several ranks need mpi4py and an MPI: pip install ".[mpi]" in the tensorglass folder'
            ) from error
        self.mpi = MPI
        self.communicator = (communicator or MPI.COMM_WORLD).Dup()
        self.neighbours = self.communicator.Split_type(MPI.COMM_TYPE_SHARED)  # the ranks on this machine
        self.rank: int = self.communicator.Get_rank()
        self.size: int = self.communicator.Get_size()
        self.lock = threading.Lock()  # one collective at a time, whatever threads the program has
        own = host.cores()
        host.ranks_on_these_cores = sum(not own.isdisjoint(cores) for cores in self.neighbours.allgather(own))
        if self.size > 1:
            self._report_failure = sys.excepthook
            sys.excepthook = self._abort_job
            atexit.register(self._finish)

    def agree(self, description: str, check_interrupts: Callable[[], None] = lambda: None) -> None:
        """Wait until every rank has arrived, and raise unless all are about to do the same thing."""
        digest = zlib.crc32(description.encode())
        extremes = np.array([digest, -digest], np.int64)
        request = self.communicator.Iallreduce(self.mpi.IN_PLACE, extremes, self.mpi.MAX)
        while not request.Test():
            check_interrupts()
        if extremes[0] != -extremes[1]:
            states = [
                f"rank {rank} is at {what}"
                for rank, what in enumerate(self.communicator.allgather(description))
            ]
            raise errors.FailedPreconditionError.because("the ranks disagree:\n  " + "\n  ".join(states))

    def _finish(self) -> None:
        """A rank that leaves early says so, which turns the others' wait into an error."""
        try:
            self.agree(_FINISHED)
        except errors.OpError as error:
            self._abort_job(type(error), error, None)

    def _abort_job(self, *failure: Any) -> None:
        print(f"tensorglass: rank {self.rank} failed, so the job ends", file=sys.stderr)
        self._report_failure(*failure)
        sys.stdout.flush()
        sys.stderr.flush()
        self.communicator.Abort(1)


_worlds: list[World] = []


def init(comm: Any = None) -> None:
    """Join the other ranks: all of them, or those of an mpi4py communicator. Later calls do nothing."""
    if not _worlds:
        _worlds.append(World(comm))


def current() -> World:
    if not _worlds:
        raise ValueError("call hvd.init() first")
    return _worlds[0]

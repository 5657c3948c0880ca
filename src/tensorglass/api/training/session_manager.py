"""Making a session whose model is ready: restored from a checkpoint if there is one, else initialised."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from tensorglass.api.saving import management
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.graph import defaults, errors
from tensorglass.graph.graph import Graph
from tensorglass.runtime.session import Session


class SessionManager:
    """Creates sessions. The two ready ops give the names of what is not initialised."""

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("ready_for_local_init_op needs a local_init_op")
        self._local_init_op, self._local_init_run_options = local_init_op, local_init_run_options
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op
        self._graph = defaults.get_default_graph() if graph is None else graph
        self._recovery_wait_secs = recovery_wait_secs

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        """A ready session. `init_op` and `init_fn` run only if there is no checkpoint."""
        session, patience = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        if not self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience):
            if init_op is None and not init_fn and self._local_init_op is None:
                raise RuntimeError("there is no checkpoint, and no init_op, init_fn or local_init_op")
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn:
                init_fn(session)
        if missing := self._finish(session):
            raise RuntimeError(f"the model is not ready after its initialisation; this is lacking: {missing}")
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made it ready."""
        session, patience = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        is_restored = self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience)
        return session, not self._finish(session) and is_restored

    def wait_for_session(self, master: str, config: Any = None, max_wait_secs: float = math.inf) -> Session:
        """A worker's session. Sessions share no variables, so no wait could make an unready one ready."""
        session = Session(master, self._graph, config)
        if missing := self._finish(session):
            session.close()
            raise errors.DeadlineExceededError.because(
                f"no chief can initialise {missing} for this session, since sessions share no variables; "
                "make every process a chief, and join them with horovod.tensorflow under `mpiexec`"
            )
        return session

    def _restore(self, session: Session, saver: Any, folder: Any, prefix: Any, patience: float) -> bool:
        if folder and prefix:
            raise ValueError("give checkpoint_dir or checkpoint_filename_with_path, not both")
        if not saver or not (folder or prefix):
            return False
        if prefix:
            saver.restore(session, prefix)
            return True
        deadline = time.monotonic() + patience
        while not ((state := management.get_checkpoint_state(folder)) and state.model_checkpoint_path):
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._recovery_wait_secs)
        saver.restore(session, state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _finish(self, session: Session) -> str:
        """Run the local initialisation, if that can be done. Returns what is still uninitialised."""
        if self._local_init_op is not None:
            if missing := _missing(session, self._ready_for_local_init_op):
                return missing
            session.run(self._local_init_op, options=self._local_init_run_options)
        return _missing(session, self._ready_op)


def _missing(session: Session, ready_op: Any) -> str:
    """Old ready ops report by failing, and give no names otherwise."""
    try:
        names = None if ready_op is None else session.run(ready_op)
    except errors.FailedPreconditionError as error:
        return error.message
    return "" if names is None or names.dtype != object else ", ".join(name.decode() for name in names)


class SessionCreator:
    """Makes the sessions of a MonitoredSession."""

    def create_session(self) -> Session:
        raise NotImplementedError("a SessionCreator must define create_session")


def _manager_for(scaffold: Scaffold) -> SessionManager:
    scaffold.finalize()
    return SessionManager(scaffold.local_init_op, scaffold.ready_op, scaffold.ready_for_local_init_op)


class ChiefSessionCreator(SessionCreator):
    """Makes sessions that restore or initialise the model themselves."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._checkpoint_dir, self._checkpoint_path = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold
        return _manager_for(scaffold).prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            self._checkpoint_dir,
            self._checkpoint_path,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class WorkerSessionCreator(SessionCreator):
    """Makes sessions that initialise only their local state."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        max_wait_secs: float = 1800,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._max_wait_secs = max_wait_secs

    def create_session(self) -> Session:
        return _manager_for(self._scaffold).wait_for_session(self._master, self._config, self._max_wait_secs)

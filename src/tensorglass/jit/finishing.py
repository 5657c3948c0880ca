"""Turns a program's steps into the calls to make: rewrites them, fuses them, and has each write its code."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from tensorglass.jit import epilogue, foresight, fusion, joining, loops, snapshots
from tensorglass.jit.fusion import without_dead_steps
from tensorglass.jit.groups import Group
from tensorglass.jit.indexing import inlining, row_kernel
from tensorglass.jit.microbatch import turns
from tensorglass.jit.steps import Call, Callback, Finished, Producer, Repeat, RowStep, Step, Sweep, undivided
from tensorglass.jit.views import Storage

if TYPE_CHECKING:
    from tensorglass.jit.program import Program


def finish(program: Program, outputs: Collection[Storage]) -> list[Finished]:
    """The calls that `outputs` and the bound arrays need."""
    steps: Sequence[Step] = program.steps
    for rewrite in inlining.inlined, joining.joined, turns.divided:
        steps = rewrite(program, without_dead_steps(steps, outputs), outputs)
    steps = without_dead_steps(undivided(steps), outputs)
    program.elided = snapshots.needless(steps, program.snapshots, outputs)
    if program.elided:
        for step in steps:
            snapshots.redirect(step, program.elided)
        steps = without_dead_steps(steps, outputs)
    return _fused(program, steps, outputs)


def _fused(program: Program, steps: Sequence[Step], outputs: Collection[Storage]) -> list[Finished]:
    graph = fusion.Fusion(steps, outputs)
    finished: list[Finished] = []
    for node in graph.fused():
        if isinstance(loop := node.step, Repeat):
            kept = {*loop.carried, *(x.storage for x in loop.writes if not graph.is_private(x.storage, node))}
            inner = _fused(program, without_dead_steps(loop.steps, kept), kept)
            finished.append(Repeat(loop.turn, inner, loop.carried))
        else:
            body = loops.Body(node.group, graph.privacy(node)) if node.group else None
            finished += _expanded(program, node.step, body)
    foresight.plan(finished)
    return finished


def _expanded(program: Program, step: Step | None, body: loops.Body | None) -> Iterator[Finished]:
    """The calls of one node. Making them may add further steps, which are expanded in turn but not fused."""
    if isinstance(step, Call | Callback):
        yield step
        return
    program.restart([])
    program.origins = (step.origins if step else ()) + (body.origins if body else ())
    if isinstance(step, Producer):
        step.emit(*(epilogue.attach(body, step) if body else (step.writes[0], epilogue.Epilogue())))
    elif isinstance(step, RowStep):
        row_kernel.emit(program, step)
    elif body and body.writes:
        loops.emit(program, body)
    for added in program.steps:
        if isinstance(added, Sweep):
            yield from _expanded(program, None, loops.Body(Group.of(0, added), lambda _: False))
        else:
            yield from _expanded(program, added, None)

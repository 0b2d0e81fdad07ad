"""One model's scheduler. It has a lane for short requests, one for longer ones and one for the longest.

Each lane has a thread, which runs one batch or one call at a time. So a model never has more than three in memory. At
every pause in its work, such as between two layers, a lane waits for the shorter lanes to finish their batches.
"""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf
from threading import Condition
from time import monotonic
from typing import Any

from ipbp_core.pausing import pausing
from ipbp_server.scheduling.batching import Waiting, next_batch
from ipbp_server.scheduling.tasks import Call, ParseTask, Task

_LANE_PIECES = (280, 7000, inf)
_LONGEST_PAUSE_SECONDS = 10
_TURN_SECONDS = 0.15


class _Abandoned(BaseException):
    """Nobody waits for this work any longer. It is no `Exception`, so that nothing on its way out explains it."""


class _Lane:
    def __init__(self, shorter: Sequence["_Lane"], changed: Condition) -> None:
        self._shorter = shorter
        self._changed = changed
        self._thread = ThreadPoolExecutor(1, "ipbp-lane")
        self._turns: dict[Task, int] = {}
        """A task is due once the lane has served as many pieces as it has. Short ones overtake, but not forever."""
        self._served = 0
        self._steps = 0
        self._busy = False
        self._turn_ends = -inf

    def submit(self, task: Task) -> None:
        with self._changed:
            self._turns[task] = self._served + task.size
            if not self._busy:
                self._busy = True
                self._thread.submit(self._serve)

    def _serve(self) -> None:
        while tasks := self._in_turn():
            first = tasks[0]
            try:
                if isinstance(first, Call):
                    self._call(first)
                elif isinstance(first, ParseTask):
                    alike = [x for x in tasks if isinstance(x, ParseTask) and x.parsing.is_like(first.parsing)]
                    self._parse(next_batch(alike))
            except _Abandoned:
                pass
            except Exception as error:
                first.fail(error)

    def _in_turn(self) -> list[Task]:
        with self._changed:
            self._turns = {task: turn for task, turn in self._turns.items() if not task.outcome.done()}
            self._busy = bool(self._turns)
            self._steps += 1
            self._changed.notify_all()
            return sorted(self._turns, key=self._turns.__getitem__)

    def _call(self, call: Call) -> None:
        self._served += call.size
        with pausing(partial(self._give_way, [call])):
            call.succeed(call.work())

    def _parse(self, batch: Sequence[Waiting]) -> None:
        tasks = list(dict.fromkeys(each.task for each in batch))
        sentences = [each.task.parsing.sentences[each.place] for each in batch]
        self._served += sum(each.task.waiting[each.place] for each in batch)
        try:
            with pausing(partial(self._give_way, tasks)):
                parsed = tasks[0].parsing.parse(sentences)
        except Exception as error:
            if len(tasks) == 1:
                tasks[0].fail(error)
                return
            for task in tasks:  # one request's sentence must not fail another's
                self._parse([each for each in batch if each.task is task])
            return
        for each, sentence in zip(batch, parsed, strict=True):
            each.task.add(each.place, sentence)

    def _give_way(self, tasks: Sequence[Task]) -> None:
        """It waits for one step of each shorter lane, and then has a turn, so short requests cannot stop a long one."""
        with self._changed:
            seen = {lane: lane._steps for lane in self._shorter if lane._busy}
            if seen and monotonic() >= self._turn_ends:
                self._changed.wait_for(lambda: all(x._steps > at for x, at in seen.items()), _LONGEST_PAUSE_SECONDS)
                self._turn_ends = monotonic() + _TURN_SECONDS
        if all(task.outcome.done() for task in tasks):
            raise _Abandoned


class Scheduler:
    def __init__(self) -> None:
        changed = Condition()
        self._lanes: list[_Lane] = []
        for _ in _LANE_PIECES:
            self._lanes.append(_Lane(tuple(self._lanes), changed))

    async def run(self, task: Task) -> Any:
        """Give the task's outcome. If the wait is cancelled, the work stops at its next pause."""
        next(lane for lane, most in zip(self._lanes, _LANE_PIECES, strict=True) if task.size <= most).submit(task)
        return await asyncio.wrap_future(task.outcome)

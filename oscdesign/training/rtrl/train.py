"""A discrete net from start to verdict: train, pick checkpoints, polish and judge them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.training.judge import GOOD_REACH, judge, require_error, require_p_ss, require_period
from oscdesign.training.result import FitResult, History
from oscdesign.training.rtrl.candidate import Candidate
from oscdesign.training.rtrl.log import Log
from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.training.rtrl.plain import single_runs
from oscdesign.training.rtrl.polish import polish
from oscdesign.training.rtrl.restarts import Checkpoint, checkpoints
from oscdesign.values import Progress

PERIOD_TOLERANCE = 0.01
GOOD_P_SS = 99.0  # the search goes on past a pass, for a while, until it has this
_AIM = 0.01  # the error that ends a polish
# After so many of the trainer's paces, checkpoints of at least this P_ss are worth finishing.
_STAGES = ((2, 80.0), (4, 50.0), (8, 20.0), (16, 2.0), (32, 0.5), (64, 0.1))
_TRIES = 3  # in a stage; the last has twice as many
_PATIENCE = 8  # tries that may follow the first pass, on a net of up to 100 weights


def train(
    options: RtrlOptions, polished: bool, tol: float | None, seed: int, progress: Progress
) -> FitResult:
    job = _Training(options, polished, tol, seed, progress)
    result = job.single_run() if options.plain else job.best_restart()
    if options.plain:
        advice = "A single run often misses: try another `seed`, or leave `plain` out."
    else:
        advice = "Try a larger `net`, more `restarts` or `cycles`, or leave `net` out."
    first = options.architecture.neurons - options.architecture.layers[-1].units
    forced = tuple(range(first, first + options.visible)) if options.forced else ()
    return replace(result, forced=forced, advice=advice, remarks=tuple(job.remarks))


@dataclass
class _Training:
    options: RtrlOptions
    polished: bool
    tol: float | None
    seed: int
    progress: Progress
    log: Log = field(default_factory=Log)
    remarks: list[str] = field(default_factory=list)

    def single_run(self) -> FitResult:
        [(last, history)] = single_runs(self.options, self.seed, self.progress)
        if last.diverged:
            raise self.divergence(last)
        return self.judged(last.candidate, history)

    def best_restart(self) -> FitResult:
        rng, results = np.random.default_rng(self.seed), []
        patience = max(2, min(_PATIENCE, 100 * _PATIENCE // self.options.architecture.weights))
        for run, checkpoint in self.promising():
            candidate = checkpoint.candidate
            if self.polished:
                aim = 0.9 * (self.tol or _AIM)
                candidate = polish(self.options, candidate, aim, rng, self.progress)
            results.append(self.judged(candidate, self.log.history(run, checkpoint.cycles)))
            if self.good(results[-1]):
                return results[-1]
            # Without a polish any stable cycle passes, so a pass says little.
            if self.polished and any(result.passed for result in results):
                patience -= 1
            if patience < 0:
                break
        return max(results, key=_rank)

    def promising(self) -> Iterator[tuple[int, Checkpoint]]:
        """Train in stages. After each, offer the best checkpoints not yet offered, one a run."""
        options = self.options
        stages = [(paces * options.pace, least) for paces, least in _STAGES]
        stages = stages if options.cycles is None else [(options.cycles, 0.0)]
        limit, offered = stages[-1][0], False
        best: dict[int, Checkpoint] = {}
        for runs in checkpoints(options, self.seed, limit):
            self.log.add(runs)
            for k, run in enumerate(runs):
                if not run.diverged and (k not in best or run.p_ss > best[k].p_ss):
                    best[k] = run
            cycles, diverged = runs[0].cycles, sum(run.diverged for run in runs)
            self.remarks = [f"{diverged} of {len(runs)} restarts diverged."] if diverged else []
            self.progress(f"training, cycle {cycles:,} of at most {limit:,}", cycles / limit)
            last = cycles == limit or not any(np.isfinite(run.error) for run in runs)
            if not last and cycles < stages[0][0]:
                continue
            _, least = stages[-1] if last else stages.pop(0)
            for k in sorted(best, key=lambda k: -best[k].p_ss)[: 2 * _TRIES if last else _TRIES]:
                # If nothing is promising by the end, the best of it is still the answer.
                if best[k].p_ss >= least or (last and not offered and diverged < len(runs)):
                    offered = True
                    yield k, best.pop(k)
            if last:
                break
        if not offered:
            raise self.divergence(runs[0])

    def judged(self, candidate: Candidate, history: History) -> FitResult:
        self.progress("checking the free run", None)
        options = self.options
        result = judge(candidate.to_net(options), options.target, options.method, history)
        if not self.polished:
            return require_error(result, self.tol)
        result = require_p_ss(result, self.tol)
        return result if self.options.plain else require_period(result, PERIOD_TOLERANCE)

    def good(self, result: FitResult) -> bool:
        accurate = result.p_ss >= GOOD_P_SS or self.tol is not None
        timed = require_period(result, PERIOD_TOLERANCE)
        return timed.passed and accurate and (result.reach or 0) >= GOOD_REACH

    def divergence(self, last: Checkpoint) -> SolveError:
        settings = {"gd": "lower `rate` and `recurrent_rate`", "cg": "use tanh units"}
        remedy = settings.get(self.options.trainer, "lower `process_noise`, or raise `forgetting`")
        if self.options.forcing < 1:
            remedy = f"raise `forcing`, or {remedy}"
        return SolveError(
            f"training had diverged by cycle {last.cycles:,}, so no net is saved: {remedy}"
        )


def _rank(result: FitResult) -> tuple[bool, float]:
    """A pass counts first. A full basin is then worth two points of P_ss."""
    return result.passed, result.p_ss + 2 * min(result.reach or 0, GOOD_REACH)

"""A discrete net from start to verdict: train, pick checkpoints, polish and judge them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from oscdesign.design.judge import GOOD_REACH, judge, require_error, require_p_ss, require_period
from oscdesign.design.result import FitResult, History
from oscdesign.design.rtrl.candidate import Candidate
from oscdesign.design.rtrl.log import Log
from oscdesign.design.rtrl.options import RtrlOptions
from oscdesign.design.rtrl.plain import single_runs
from oscdesign.design.rtrl.polish import polish
from oscdesign.design.rtrl.restarts import Checkpoint, checkpoints
from oscdesign.errors import SolveError
from oscdesign.values import Progress

PERIOD_TOLERANCE = 0.01
GOOD_P_SS = 99.0  # the search goes on past a pass, for a while, until it has this
_AIM = 0.01  # the error that ends a polish
# After so many of the trainer's paces, checkpoints of at least this P_ss are worth finishing.
_STAGES = ((2, 80.0), (4, 50.0), (8, 20.0), (16, 2.0), (32, 0.5), (64, 0.1))
_TRIES = 3  # in a stage; the last has twice as many
_PATIENCE = 8  # tries that may follow the first pass, on a net of up to 100 weights


def train(
    plan: RtrlOptions, polished: bool, tol: float | None, seed: int, progress: Progress
) -> FitResult:
    job = _Training(plan, polished, tol, seed, progress)
    result = job.single_run() if plan.plain else job.best_restart()
    if plan.plain:
        advice = "A single run often misses: try another --seed, or leave --plain out."
    else:
        advice = "Try a larger --net, more --restarts or --cycles, or leave --net out."
    first = plan.architecture.neurons - plan.architecture.layers[-1].units
    forced = tuple(range(first, first + plan.visible)) if plan.forced else ()
    return replace(result, forced=forced, advice=advice, remarks=tuple(job.remarks))


@dataclass
class _Training:
    plan: RtrlOptions
    polished: bool
    tol: float | None
    seed: int
    progress: Progress
    log: Log = field(default_factory=Log)
    remarks: list[str] = field(default_factory=list)

    def single_run(self) -> FitResult:
        [(last, history)] = single_runs(self.plan, self.seed, self.progress)
        if last.diverged:
            raise self.divergence(last)
        return self.judged(last.candidate, history)

    def best_restart(self) -> FitResult:
        rng, results = np.random.default_rng(self.seed), []
        patience = max(2, min(_PATIENCE, 100 * _PATIENCE // self.plan.architecture.weights))
        for run, checkpoint in self.promising():
            candidate = checkpoint.candidate
            if self.polished:
                candidate = polish(
                    self.plan, candidate, 0.9 * (self.tol or _AIM), rng, self.progress
                )
            results.append(self.judged(candidate, self.log.history(run, checkpoint.cycles)))
            if self.good(results[-1]):
                return results[-1]
            # Without a polish any stable cycle passes, so a pass says little.
            patience -= self.polished and any(result.passed for result in results)
            if patience < 0:
                break
        return max(results, key=_rank)

    def promising(self) -> Iterator[tuple[int, Checkpoint]]:
        """Train in stages. After each, offer the best checkpoints not yet offered, one a run."""
        plan = self.plan
        stages = [(paces * plan.pace, least) for paces, least in _STAGES]
        stages = stages if plan.cycles is None else [(plan.cycles, 0.0)]
        limit, offered = stages[-1][0], False
        best: dict[int, Checkpoint] = {}
        for runs in checkpoints(plan, self.seed, limit):
            self.log.add(runs)
            for k, run in enumerate(runs):
                if not run.diverged and (k not in best or run.p_ss > best[k].p_ss):
                    best[k] = run
            cycles, diverged = runs[0].cycles, sum(run.diverged for run in runs)
            self.remarks[:] = [f"{diverged} of {len(runs)} restarts diverged."] * bool(diverged)
            self.progress(f"training, cycle {cycles:,} of at most {limit:,}", cycles / limit)
            last = cycles == limit or not any(np.isfinite(run.error) for run in runs)
            if not last and cycles < stages[0][0]:
                continue
            _, least = stages[-1] if last else stages.pop(0)
            for k in sorted(best, key=lambda k: -best[k].p_ss)[: _TRIES * (1 + last)]:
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
        result = judge(candidate.to_net(self.plan), self.plan.target, self.plan.method, history)
        if not self.polished:
            return require_error(result, self.tol)
        result = require_p_ss(result, self.tol)
        return result if self.plan.plain else require_period(result, PERIOD_TOLERANCE)

    def good(self, result: FitResult) -> bool:
        accurate = result.p_ss >= GOOD_P_SS or self.tol is not None
        timed = require_period(result, PERIOD_TOLERANCE)
        return timed.passed and accurate and (result.reach or 0) >= GOOD_REACH

    def divergence(self, last: Checkpoint) -> SolveError:
        settings = {"gd": "lower --rate and --recurrent-rate", "cg": "use tanh units"}
        remedy = settings.get(self.plan.trainer, "lower --process-noise, or raise --forgetting")
        if self.plan.forcing < 1:
            remedy = f"raise --forcing, or {remedy}"
        return SolveError(
            f"training had diverged by cycle {last.cycles:,}, so no net is saved: {remedy}"
        )


def _rank(result: FitResult) -> tuple[bool, float]:
    """A pass counts first. A full basin is then worth two points of P_ss."""
    return result.passed, result.p_ss + 2 * min(result.reach or 0, GOOD_REACH)

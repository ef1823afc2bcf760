"""The protocol of Hagner et al.: one run, judged on its final weights."""

import numpy as np

from oscdesign.training.result import History
from oscdesign.training.rtrl.log import Log
from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.training.rtrl.restarts import Checkpoint, checkpoints
from oscdesign.values import Progress

FAIR = 80.0  # a run is a success when both halves of P_ss reach this
_LIMIT = 300  # times the trainer's pace
# A run has settled when, over five looks in a row, P_ss has kept within ±2 (the paper's band) and
# risen by under 0.1, and the training error has fallen by under a tenth.
_LOOKS, _BAND, _RISE, _FALL = 5, 4.0, 0.1, 0.9


def single_runs(
    options: RtrlOptions, seed: int, progress: Progress, limit: int | None = None
) -> list[tuple[Checkpoint, History]]:
    """Where each run ends: at `options.cycles`, or else once it has settled or reached `limit`."""
    limit, log = options.cycles or limit or default_limit(options), Log()
    ended: dict[int, tuple[Checkpoint, History]] = {}
    for runs in checkpoints(options, seed, limit):
        log.add(runs)
        for k, run in enumerate(runs):
            over = run.cycles == limit or not np.isfinite(run.error)
            may_stop = options.cycles is None and run.halves.min() >= FAIR
            if k not in ended and (over or (may_stop and _settled(log.history(k)))):
                ended[k] = run, log.history(k)
        if len(ended) == len(runs):
            break
        progress(f"training, cycle {runs[0].cycles:,} of at most {limit:,}", runs[0].cycles / limit)
    return [ended[k] for k in sorted(ended)]


def default_limit(options: RtrlOptions) -> int:
    return _LIMIT * options.pace


def _settled(history: History) -> bool:
    assert history.p_ss is not None
    error, p_ss = history.error[-_LOOKS:], history.p_ss[-_LOOKS:]
    steady = np.ptp(p_ss) <= _BAND and p_ss[-1] - p_ss[0] < _RISE
    return bool(len(error) == _LOOKS and steady and error[-1] > _FALL * error[0])

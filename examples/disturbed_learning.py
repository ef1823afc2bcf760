"""Knock one weight while hybrid forcing runs, and watch the rule bring it back."""

import numpy as np

from oscdesign.training.forcing_rule import SAVES_PER_CYCLE, last, learn
from oscdesign.training.lesson import plan_lesson
from oscdesign.training.online import first_state, rule_for

lesson = plan_lesson(forced=[1], shape=np.eye(2))
rule = rule_for(lesson)
settled = last(learn(rule, first_state(lesson, np.random.default_rng(0)), cycles=60))
after = learn(rule, settled._replace(W=settled.W + [[0, 0.8], [0, 0]]), cycles=60)

print("Settled weights:", settled.W.round(3).tolist())
for cycle in (1, 5, 10, 20, 40, 60):
    offset = np.abs(after.W[cycle * SAVES_PER_CYCLE - 1] - settled.W).max()
    print(f"{cycle:3} cycles after a knock of 0.8, the weights are off by {offset:.4f}")

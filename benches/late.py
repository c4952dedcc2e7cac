"""Outcomes that are told late, for every benchmark and test."""

from collections import defaultdict


class Late:
    """Call it once in each round. What is due in one round is told in order of value."""

    def __init__(self, tell):
        self.tell, self.waiting, self.round = tell, defaultdict(list), 0

    def __call__(self, ticket, outcome, due):
        """`due` is the round at whose end that outcome is told, or `None` for never."""
        if due is not None:
            self.waiting[due].append((outcome, self.round, ticket))
        for outcome, _, ticket in sorted(self.waiting.pop(self.round, ())):
            self.tell(ticket, outcome)
        self.round += 1

"""Dates named in Korean or English text.

Each language turns words into terms ("last year", "March", "the second week"). Neighbouring terms narrow one another
from coarse to fine, whatever their order in the sentence, so the two languages share everything but their words.
"""

from gieok.memory.language.periods.period import Period
from gieok.memory.language.periods.reading import read_period, resolve_dates, without_period

__all__ = ["Period", "read_period", "resolve_dates", "without_period"]

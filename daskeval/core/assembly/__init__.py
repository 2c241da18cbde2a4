"""Puts the findings, the verdicts and the figures' data together as a result."""

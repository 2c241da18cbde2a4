"""From gathered statistics to values, intervals, comparisons and verdicts."""

"""From statistics to values, intervals, comparisons and verdicts."""

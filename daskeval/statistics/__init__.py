"""What is gathered from rows: statistics, their kernels, and how their states merge.

`statistic` says what a statistic is. Most are a table of sums with a row for each group (`tables`, `classes`,
`moments`, `log_loss`). Ranking metrics take a longer way, which is best read in this order:

1. `binarizers` turns rows into entries: a score, positive or negative, in a segment that is ranked on its own.
2. `histogram` counts entries in bins, which `keys` defines, `grid` stores and `counting` fills.
3. `steps` adds up the bins from the highest score down, into the true and false positives at each threshold.
4. `reductions` reads a metric off the steps, with bounds for the order that the bins hide.
5. `ranking` picks the steps that leave too much doubt. Another pass finds their entries (`ranges`, `marks`), and bins
   them more finely (`zoom`) or sorts them (`ordering`, `hits`). `heads` may have kept them already.

`replicates` is the jackknife of such metrics, and `queries` ranks rows within their query.
"""

"""From options and a source to a result: the plan, the passes over the data, intervals and gates."""

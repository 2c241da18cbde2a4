"""Speed, memory and scale, measured beside other tools. Run `python -m benchmarks --help`."""

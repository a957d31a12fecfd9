"""The benchmarks. Each takes a Lab and yields the rows of one table."""

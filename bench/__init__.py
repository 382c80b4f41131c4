"""Benchmarks. Each runs Pincite beside its peers, in one run, and prints ratios. See docs/benchmarks.md."""

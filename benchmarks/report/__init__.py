"""The benchmark report, which scripts/benchmark runs."""

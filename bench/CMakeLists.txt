# berth-bench.

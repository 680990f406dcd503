"""The `cpu` back end: vector LLVM IR for the host, run in tiles on all cores."""

"""The boundary with libgpuprof: its declarations, its errors, and its structs as Python values."""

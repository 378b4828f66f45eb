"""What `chained`, `forest` and `regression` share: predicting columns from one another.

Throughout, `values` is a writable float64 array of columns by rows, in the table's own units.
"""

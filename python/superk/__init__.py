"""Super-k-mers and exact k-mer counts of sequencing reads, on a GPU or on the CPU.

>>> import superk
>>> table = superk.count_sequences(["GATTACA", "TTAC"], k=4)
>>> table["TTAC"]
2
>>> table.lookup("ATTACCNA").tolist()
[1, 2, 0, 0, 0]
>>> superk.superkmers("GATTACAGGC", k=5, m=3)
[(0, 6, 'AAT'), (2, 9, 'ACA'), (5, 10, 'AGG')]

Calls release the GIL, and Ctrl-C stops them. Bad input raises `Error`, and doubts are issued as a
`Warning`.
"""

from ._superk import Error, Table, Warning, __version__, count, count_sequences, superkmers, survey

__all__ = [
    "Error",
    "Table",
    "Warning",
    "__version__",
    "count",
    "count_sequences",
    "superkmers",
    "survey",
]

"""Every constant of the method, with its reason. docs/method.md describes the method.

A deck is one shuffled round of the lab's own mix: 23 transactions by default.
"""

# The fill
SAMPLE_TRANSACTIONS = 460
"""Run from cold, to see where the workload reads: twenty decks of the lab's own."""
REAL_SAMPLE = 115
"""Where that sample runs in batches, so many real transactions go first: five decks."""
NEIGHBOURS = 16
"""Megabytes on each side of a sampled read that count as used: a sample misses most of a table."""
SCATTERED = 4
"""So many isolated reads show that all of a table is used now and then."""
FILL_BATCHES, FILL_BATCHES_WITH_SWAP = 4, 16
"""A server may sort what it is given, and the order matters. Swap needs varied alignments too."""

# The warm-up
FIRST_STEP = 230
"""Transactions: ten decks, and enough for a mean that is within about a tenth."""
TRANSACTIONS_A_SECOND = 115
"""For `warmup_seconds`. Counting transactions ends a warm-up in the same state at any speed."""
REQUESTS_A_PAGE = 8
"""A cache that seldom misses is in use once its pages have been asked for so often, on average."""
STILL_WITHIN = 0.03
"""Two steps that are this close, or within their noise, have stopped moving."""
NEGLIGIBLE = 0.01
"""Misses or reads for each transaction. So small a change shows in the latency if it matters."""
FURTHER_STEPS = 5
"""The bound, once the cache is in use. So many make the warm-up about eight times as long."""
SCAN_STEP_SECONDS = 3
"""One scan can take minutes of the host's time, so those steps go by time too."""
LOGS_WARM_UP = 2000
"""The least of a log's transactions that run before its window."""

# The window
CAPACITY_SHARE = 4
"""The stretch without pauses has one transaction for so many of the window's."""
BACKLOG_SECONDS = 1
"""A paced window that ends so far behind, and by a twentieth of its length, never paused."""
HELD_BACK_SHARE = 0.25
"""Clients that wait for a log's order for so much of their time could clearly do more."""
DRIFT_PARTS = 20
"""Half of these are set against the other half, which gives the test the figures' own noise."""
DRIFT_MARGINS = {"tps": 0.05, "latency_mean_ms": 0.2, "disk_reads": 0.2}
"""A smaller change is no drift. They are those within which two sizes of cache count as alike."""
DRIFT_ERRORS = 2.88
"""Standard errors. By Student's t, noise alone then passes for drift once in a hundred times."""
BATCHES = 5
"""Stand in for repetitions in `advise`. Few and long, so that each depends little on the last."""
PLANS = 6
"""So many of the costliest statements get a plan. Each plan needs a client to be started."""

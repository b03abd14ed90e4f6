"""Sources: where rows come from. Each gives snapshots of typed Arrow batches, and knows nothing of bins."""

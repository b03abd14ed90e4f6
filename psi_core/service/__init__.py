"""The HTTP service: the pipeline's baselines, counting and verdicts, for rows that arrive in requests."""

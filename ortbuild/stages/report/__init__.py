"""Stage: the output folder and what describes it."""

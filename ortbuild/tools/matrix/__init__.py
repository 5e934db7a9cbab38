"""The GitHub Actions matrix: a job for each recipe and target. Making it needs no network."""

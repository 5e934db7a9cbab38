"""The GitHub Actions matrix: a job for each recipe and target. Making it needs no network."""

from ortbuild.tools.matrix.changes import changed_files, is_affected
from ortbuild.tools.matrix.jobs import check_labels, matrix_jobs

__all__ = ["changed_files", "check_labels", "is_affected", "matrix_jobs"]

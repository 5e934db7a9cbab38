"""The order of the stages, and no stage's logic. Start reading at `run.build_plan`."""

"""The order of the steps, and no step's logic. Start reading at `run.build_plan`."""

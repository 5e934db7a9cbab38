"""From a recipe to a plan for each target. It reads local files only, and refuses what no machine could build."""

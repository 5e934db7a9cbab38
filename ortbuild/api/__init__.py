"""The public functions, and nothing else. Each checks its arguments and hands them on."""

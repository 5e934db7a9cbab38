"""Reading and editing Windows programs and DLLs."""

"""The libraries of a compile before they were stripped. They are for a debugger, and never run."""

"""Reading and editing Mach-O files."""

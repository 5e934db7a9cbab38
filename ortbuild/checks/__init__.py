"""What judges an artifact: the audit reads it, and the proof runs it."""

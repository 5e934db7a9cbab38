"""Taking the user's own files, without those that must not leave the machine."""

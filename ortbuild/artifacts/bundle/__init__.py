"""An app that starts on a clean target machine.

An engine puts the app together as a folder, and a format packs that folder.
"""

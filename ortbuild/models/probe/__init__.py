"""The code that runs on the target. It is copied there, and needs only Python 3.8 and NumPy.

It also runs inside apps that PyInstaller froze, which have only some of the standard library. So a new import here
may need one in the probe script of artifacts/bundle/engines/pyinstaller/job.py.
"""

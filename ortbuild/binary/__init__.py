"""Reading and writing archives, wheels and native binaries. Nothing here runs a file that it reads."""

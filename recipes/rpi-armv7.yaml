description: The same small wheel for 32-bit Pi OS, with NEON
extends: rpi4-source
target: rpi-armv7

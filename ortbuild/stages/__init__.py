"""The stages of a build. Each declares its own settings and inputs, and none imports another."""

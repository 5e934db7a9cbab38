"""The speed-ups of a compile: unity builds, precompiled headers, and only the kernels that are linked.

slots.cmake replaces each source of ORT's large targets with a slot: a small file that includes it.
`fast_build` then decides what each slot includes: its source, a whole batch of them, or nothing.
"""

"""What compiles the tree: compilers, sysroots, protoc and the SDKs of providers."""

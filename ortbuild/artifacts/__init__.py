"""What a build can make. Each kind is a package, whose module `kind` says how it takes each step."""

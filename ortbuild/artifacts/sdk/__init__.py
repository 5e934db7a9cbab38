"""An archive for C and C++ programs: headers, libraries and a CMake package."""

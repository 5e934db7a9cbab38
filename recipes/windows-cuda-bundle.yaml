description: The same for Windows
extends: cuda-bundle
target: windows-x64

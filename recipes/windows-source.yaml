description: A CPU wheel and SDK for Windows, built with Visual Studio's compiler
extends: cpu-source
target: windows-x64

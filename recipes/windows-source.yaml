description: A CPU wheel and SDK for Windows, built in a Visual Studio x64 Native Tools prompt
extends: cpu-source
target: windows-x64

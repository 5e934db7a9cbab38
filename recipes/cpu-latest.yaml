description: A CPU wheel and SDK compiled from the tag of upstream's newest release
target: host
runtime:
  source:
    version: 1.32.0
outputs: [wheel, sdk]

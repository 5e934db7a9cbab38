description: A CPU wheel and SDK compiled from upstream's tag
target: host
runtime:
  source:
    version: 1.21.0
    written_for: 1.21.0
    dependencies:
      # GitLab repacked the archive that deps.txt pins, so its SHA-1 fails. This is the same commit.
      eigen:
        git: https://gitlab.com/libeigen/eigen.git
        ref: 1d8b82b0740839c0de7f1242a3585e3390ff5f33
outputs: [wheel, sdk]

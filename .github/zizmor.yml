rules:
  # actionlint does not know `uses: $/ci` yet. Each job checks the repository out first.
  self-repository:
    disable: true

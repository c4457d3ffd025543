ORDER = "fix"

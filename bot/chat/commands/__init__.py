"""What each chat command does, with no knowledge of Slack."""

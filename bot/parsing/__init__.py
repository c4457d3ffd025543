"""Commands, sentences and dates as people type them."""

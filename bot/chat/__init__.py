"""Commands and buttons in a chat, whichever service carries it."""

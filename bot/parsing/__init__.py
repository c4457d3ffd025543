"""Commands, sentences and dates as people type them.

`words` splits the text, `sentences` classifies the words, `intents` picks the command,
`arguments` reads what follows it, and `recognition` looks the names up in Airflow.
"""

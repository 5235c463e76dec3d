"""Summaries, pictures and the page that show a data set."""

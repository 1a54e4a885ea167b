"""Readers of people's files: each format gives `Record`s, from which the frames are made."""

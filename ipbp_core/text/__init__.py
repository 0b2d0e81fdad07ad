"""Telling a language, and splitting typed text into sentences and words by its conventions."""

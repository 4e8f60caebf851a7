"""The Windows build: its shipped folder and packages, and the Wine that tests it."""

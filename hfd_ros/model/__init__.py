"""The student network and the folder that stores it."""

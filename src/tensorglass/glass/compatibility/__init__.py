"""Finds the TensorFlow names that a program uses and tensorglass lacks, without running the program."""

"""The exercise checks, a module for each lesson.

A check draws random inputs, calls the answer, and tests a property of the result or compares it
with a library's. It looks for the likely slips first, so that the hint can name them.
"""

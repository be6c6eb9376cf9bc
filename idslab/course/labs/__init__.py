"""The labs' data and checks, a folder for each lab. `lab.py` has what they share.

These modules know the answers. If you are doing a lab, use its hints, and read them afterwards.
"""

"""`idslab batch`. `commands/batch.py` takes these steps:

plan, roster, shipped_files   what to run, for whom, and what goes out with their notebooks
course, handouts              the folder that marking opens later, and each student's copy
report                        the table of all runs

older_releases has all that is needed only for a folder that an earlier release wrote.
"""

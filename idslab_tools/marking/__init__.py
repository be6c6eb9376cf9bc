"""From a download of submissions to grades. `mark.py` takes these steps:

submissions, students, which_lesson   whose file is it, and for which lesson?
collect, versions, receipts           which of a student's files counts?
work, rebuild                         what the student wrote, and a copy of it for Formgrader
trial, autograde, program             run the solutions and the work, with `kernel` and `guard`
gradebook, hand_marks                 nbgrader's scores, and the work that a person's marks were for
exercise_marks, doubts, grades        each student's score, and all that is in doubt about it
upload, reports, term                 the files and the lines that report them

One rule holds throughout. A score is final only when nothing about it is in doubt. Every doubt is
a note on the student's `Grade`, and a grade with a note is never uploaded.
"""

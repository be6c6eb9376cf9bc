lessons: [01]
roster: students.csv

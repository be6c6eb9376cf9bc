"""What a column's name and cells mean: its spelling, its tool, its numbers, and row ids."""

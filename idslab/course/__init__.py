"""What a notebook needs: its parameters, its data, exercise checks, and recording metrics."""

"""What any program needs: errors, files, time limits and child processes."""

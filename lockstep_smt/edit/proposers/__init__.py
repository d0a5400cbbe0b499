"""One file for each way to patch a race. What they propose counts only once the patched source is proved."""

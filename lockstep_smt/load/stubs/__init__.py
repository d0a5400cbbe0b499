"""What `--stub-missing` puts in place of uninstalled packages and missing keys."""

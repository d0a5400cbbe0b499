"""What a project's folder holds: its layout, manifest, notebooks and virtual environment."""

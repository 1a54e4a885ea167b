"""Reading markup and splitting words."""

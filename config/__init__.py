"""Settings and the files that set Ringi up."""

"""The commands and queries of each subject, thin over the store."""

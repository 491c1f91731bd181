"""One module for each part of the panel, with its views and the actions that their forms reach."""

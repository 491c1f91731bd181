"""Reading, matching and wording text. Nothing here decides or stores."""

"""Keeping a store sound: verify, rebuild, back up, salvage and erase."""

"""What runs inside Hermes. It relays to lorelog's own Python, and imports only Hermes and the standard library.

Hermes loads these modules under another package's name, so they import each other relatively.
"""

"""The conversations that harnesses have kept, one module a harness, each with `import_history(store, path, progress)`.

Live adapters record through the same code, so a message has one id however it arrives.
"""

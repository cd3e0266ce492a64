"""How a saved model reads new rows: its columns, and their encoding as numbers.

pandas and scikit-learn are imported where they are used, since only tables need them.
"""

"""From a table's cells to an estimator's rows. Files and DataFrames take the same way.

`table` holds the cells as they were stored. `kinds` gives each column a role, with the help of
`numeric`, `dates`, `ids` and `meanings`. `features` then reads each by its role, through `notation`
or `categories`, and `encoder` makes numbers of them all. A `Schema` keeps what they learned, and
`new_rows` reads later tables by it.

pandas and scikit-learn are imported where they are used, since only tables need them.
"""

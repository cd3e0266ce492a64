"""Tables. `text`, `arff`, `workbook` and `parquet` each give a header and blocks of cells.

For text, `rows` cuts the lines, `layout` looks at a sample, and `blocks` parses them all.
`header` finds the names, `roles` picks columns by them, and `gather` joins the blocks.
`assemble` has the schema's code read the features, and makes the Dataset.
"""

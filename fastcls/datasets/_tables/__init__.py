"""Tables. `text`, `workbook` and `parquet` each give a header and blocks of cells.

For text, `rows` cuts the lines, `layout` looks at a sample, and `blocks` parses them all.
`roles` picks columns by their names, `gather` joins the blocks, `kinds` judges each column by its
cells, and `assemble` makes the Dataset.
"""

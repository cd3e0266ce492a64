"""The SVM's three methods. `solver.py` chooses among them."""

"""scikit-learn estimators: parameters, labels and fitted attributes. Import them from fastcls."""

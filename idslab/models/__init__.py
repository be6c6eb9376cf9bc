"""The classifiers. Each takes scaled numeric features and follows the scikit-learn interface."""

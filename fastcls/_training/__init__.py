"""Losses and their derivatives over a whole training set, and passes of minibatch descent."""

"""The rhythm network, and the examples on which it and the QRS detector are trained."""

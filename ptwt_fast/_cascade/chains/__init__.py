"""Jobs that act on each coefficient of a cascade, and the chains of kernels that run them.

``job.py`` has their base class. ``instances.py`` brings their tensors into the one form that a
chain takes, ``chain.py`` puts a chain together, and ``program.py`` runs it on the batch.
"""

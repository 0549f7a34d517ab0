"""Results that depend on all of a signal which is too long to convert whole.

We *walk* the signal instead: several passes go through its pieces, and keep only counts, sums and a
coarse approximation.

* ``calls`` says which calls can be walked;
* ``signal`` gives the finest levels of each piece, and puts the pieces together again;
* ``census`` counts the finest details, and finds their median;
* ``denoise`` makes the thresholds, and takes the deeper levels from the coarse approximation;
* ``summaries`` merges the statistics of parts of bands, and ``features`` finds those parts.
"""

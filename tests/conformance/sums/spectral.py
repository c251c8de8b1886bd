from tests.conformance.hard_data import sums

sums("Stft Rfft1D", deep="Their terms meet in a tree, and the row of Rfft1D has the longest that it takes.", terms="")

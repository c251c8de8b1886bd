from tests.conformance.hard_data import sums

sums("ROIAlign ROIAlignBackward", deep="They add in double.", terms="")

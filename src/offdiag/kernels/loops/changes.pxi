# Summing the changes of a jackknife. twins/changes.py says what each kernel does.

def change_sums(const double[::1] after, const double[::1] amounts, double value, double low, double high):
    cdef Py_ssize_t i
    cdef double change, total = 0, squares = 0
    if amounts.shape[0] != after.shape[0]:
        raise ValueError("sizes do not match")
    for i in range(after.shape[0]):
        if isfinite(after[i]):
            change = min(max(after[i], low), high) - value
            total += amounts[i] * change
            squares += amounts[i] * change * change
    return total, squares

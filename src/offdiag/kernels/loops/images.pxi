# Counting the pixels of each image. twins/images.py says what the kernel does.

cdef enum:
    # Pixels are taken a stretch at a time, either by runs or one by one.
    STRETCH = 1024
    # Runs pay while they are this long on average. After a stretch where they did not, so many go one by one.
    SHORTEST_RUN = 4
    NOISY_STRETCHES = 31

cdef struct PixelTable:
    uint32_t* cells
    uint64_t low
    int bits
    # Every bit of the image's true labels, and of its predicted ones. They bound the cells that are in use.
    uint64_t truth_bits, pred_bits

cdef extern from *:
    """
    #if defined(__SSE2__)
    #include <emmintrin.h>
    #define offdiag_flag_bits(flags) _mm_movemask_epi8(_mm_loadu_si128((const __m128i*)(flags)))
    #else
    static inline int offdiag_flag_bits(const uint8_t* flags) {
        static const uint8_t bit_in_byte[8] = {1, 2, 4, 8, 16, 32, 64, 128};
        const uint64_t ones = 0x0101010101010101ULL;
        uint64_t halves[2], bits;
        memcpy(halves, flags, 16);
        memcpy(&bits, bit_in_byte, 8);
        /* Each product's top byte is the sum of eight bytes. */
        return (int)(((halves[0] & bits) * ones) >> 56 | ((halves[1] & bits) * ones) >> 56 << 8);
    }
    #endif
    """
    # A bit for each of 16 bytes, which are 0 or 255.
    int flag_bits "offdiag_flag_bits"(const uint8_t*) noexcept nogil


cdef inline uint64_t run_ends(const word* truth, const word* pred) noexcept nogil:
    """A bit for each of 64 pixels, set if the next pixel differs from it."""
    cdef uint8_t flags[64]
    cdef uint64_t same = 0
    cdef word change
    cdef int i
    read_ahead(truth, 64 * sizeof(word))
    read_ahead(pred, 64 * sizeof(word))
    for i in range(64):
        change = (truth[i] ^ truth[i + 1]) | (pred[i] ^ pred[i + 1])
        if word is uint64_t:
            # Older processors compare vectors of 32 bits at most.
            flags[i] = -<uint8_t>(<uint32_t>(change | change >> 32) == 0)
        else:
            flags[i] = -<uint8_t>(change == 0)
    for i in range(4):
        same |= <uint64_t>flag_bits(&flags[16 * i]) << 16 * i
    return ~same


cdef inline Py_ssize_t add_runs(const word* truth, const word* pred, Py_ssize_t n, PixelTable* table) noexcept nogil:
    """Gives the number of runs, or -1 if a label is out of range. `n` is a multiple of 64, and pixel `n` is read."""
    cdef Py_ssize_t block, end, last_end = -1, runs = 0
    cdef uint64_t ends, t, p, truth_bits = 0, pred_bits = 0
    cdef uint32_t* cells = table.cells
    cdef word low = <word>table.low
    cdef int bits = table.bits
    for block in range(n // 64):
        ends = run_ends(truth + 64 * block, pred + 64 * block) | <uint64_t>(64 * block + 64 == n) << 63
        while ends:
            end = 64 * block + lowest_set_bit(ends)
            ends &= ends - 1
            t, p = <word>(truth[end] - low), <word>(pred[end] - low)
            if (t | p) >> bits:
                return -1
            cells[t << bits | p] += <uint32_t>(end - last_end)
            truth_bits |= t
            pred_bits |= p
            last_end = end
            runs += 1
    table.truth_bits |= truth_bits
    table.pred_bits |= pred_bits
    return runs


cdef inline bint add_pixels(const word* truth, const word* pred, Py_ssize_t n, PixelTable* table) noexcept nogil:
    """False if a label is out of range. `n` is at most STRETCH."""
    cdef uint32_t found[STRETCH]
    cdef uint32_t* cells = table.cells
    cdef word t, p, truth_bits = 0, pred_bits = 0, low = <word>table.low
    cdef int bits = table.bits
    cdef Py_ssize_t i
    if word is uint8_t:
        read_ahead(truth, n)
        read_ahead(pred, n)
    for i in range(n):
        t, p = truth[i] - low, pred[i] - low
        truth_bits |= t
        pred_bits |= p
        found[i] = <uint32_t>t << bits | <uint32_t>p
    if <uint64_t>(truth_bits | pred_bits) >> bits:
        return False
    add_ones(found, n, cells)
    table.truth_bits |= truth_bits
    table.pred_bits |= pred_bits
    return True


cdef inline bint add_image(const word* truth, const word* pred, Py_ssize_t pixels, PixelTable* table) noexcept nogil:
    cdef Py_ssize_t n, runs, start = 0, noisy = 0
    while start < pixels:
        n = min(<Py_ssize_t>STRETCH, (pixels - start - 1) // 64 * 64)
        if n and not noisy:
            runs = add_runs(truth + start, pred + start, n, table)
            if runs < 0:
                return False
            noisy = NOISY_STRETCHES if runs * SHORTEST_RUN > n else 0
        else:
            n, noisy = min(<Py_ssize_t>STRETCH, pixels - start), noisy - 1
            if not add_pixels(truth + start, pred + start, n, table):
                return False
        start += n
    return True


cdef inline Py_ssize_t take_cells(PixelTable* table, int32_t* cells, int64_t* pixels) noexcept nogil:
    """Moves the table's non-empty cells out, and gives their number. One place past them may be written."""
    cdef Py_ssize_t t, p, found = 0, width = table.pred_bits + 1
    cdef uint32_t* row
    cdef uint32_t used
    for t in range(<Py_ssize_t>table.truth_bits + 1):
        row, used = table.cells + (t << table.bits), 0
        for p in range(width):
            used |= row[p]
        if used:
            for p in range(width):
                cells[found], pixels[found] = <int32_t>(t << table.bits | p), row[p]
                found += row[p] != 0
            memset(row, 0, 4 * width)
    table.truth_bits = table.pred_bits = 0
    return found


def count_images(const word[::1] truth, const word[::1] pred, const int64_t[::1] sizes, uint64_t low, int bits,
                 int32_t[::1] cells, int64_t[::1] pixels, int64_t[::1] filled):
    if (pred.shape[0] != truth.shape[0] or not 0 <= bits <= 15 or pixels.shape[0] != cells.shape[0]
            or filled.shape[0] != sizes.shape[0]):
        raise ValueError("sizes do not match")
    cdef uint32_t[::1] zeros = np.zeros(1 << 2 * bits, np.uint32)
    cdef PixelTable table = PixelTable(&zeros[0], low, bits, 0, 0)
    cdef Py_ssize_t image = 0, start = 0, found = 0
    cdef int64_t size
    with nogil:
        while image < sizes.shape[0]:
            size = sizes[image]
            if size <= 0 or size >> 32 or size > truth.shape[0] - start:
                raise ValueError("an image is empty, too large, or outside the pixels")
            if found + min(size, <int64_t>zeros.shape[0]) >= cells.shape[0]:
                break
            if not add_image(&truth[start], &pred[start], size, &table):
                image = -1
                break
            filled[image] = take_cells(&table, &cells[found], &pixels[found])
            found += filled[image]
            start += size
            image += 1
    return image

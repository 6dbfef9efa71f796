# What only some compilers offer, with a plain form for the others.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define offdiag_prefetch(address) __builtin_prefetch((const void*)(address))
    #define offdiag_lowest_bit(bits) __builtin_ctzll(bits)
    #else
    #define offdiag_prefetch(address) ((void)0)
    static int offdiag_lowest_bit(unsigned long long bits) {
        int at = 0;
        while (!(bits >> at & 1)) at++;
        return at;
    }
    #endif
    """
    void prefetch_line "offdiag_prefetch"(uintptr_t) noexcept nogil
    int lowest_set_bit "offdiag_lowest_bit"(unsigned long long) noexcept nogil

cdef enum:
    CACHE_LINE = 64
    BYTES_AHEAD = 2048


cdef inline void read_ahead(const void* start, Py_ssize_t size) noexcept nogil:
    """Asks for as many bytes a little further on, so that memory is busy while these are worked on.

    It is only a hint, so an address past the end of the array does no harm.
    """
    cdef Py_ssize_t line
    for line in range((size + CACHE_LINE - 1) // CACHE_LINE):
        prefetch_line(<uintptr_t>start + BYTES_AHEAD + line * CACHE_LINE)

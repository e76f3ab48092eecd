//! The process's heap.

/// Has a large block, such as a photo's pixels, go back to the system as soon as it is freed. By itself, glibc takes ever
/// larger blocks from the threads' heaps, each of which then keeps several megabytes for good. It would also give each
/// thread a heap of its own, whose free room no other can use.
///
/// Call it before there are other threads.
pub fn release_large_blocks_at_once() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator has no safe interface")]
    // SAFETY: it takes no pointer, and locks what it works on.
    unsafe {
        const LARGE_BYTES: i32 = 1 << 20;
        const HEAPS: i32 = 2;
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES);
        libc::mallopt(libc::M_TRIM_THRESHOLD, LARGE_BYTES);
        libc::mallopt(libc::M_ARENA_MAX, HEAPS);
    }
}

/// Hands the heap's free pages back to the system, which takes a few milliseconds. glibc by itself returns only those at
/// the heap's end, so the process would stay as large as its busiest moment made it.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator has no safe interface")]
    // SAFETY: it takes no pointer, and locks what it works on.
    unsafe {
        libc::malloc_trim(0);
    }
}

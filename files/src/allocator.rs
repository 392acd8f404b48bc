//! The one setting of the C library's allocator, and the project's only `unsafe`.

/// glibc gives each new thread a pool of its own, up to eight for a core, and each keeps the most that it ever held.
/// Over a day, short-lived threads would fill them all and double a program's memory.
#[allow(unsafe_code)]
pub fn limit_pools(pools: usize) {
    // SAFETY: it takes two plain numbers, and locks the allocator while it stores one of them.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, pools as libc::c_int);
    }
    let _ = pools;
}

//! What touches the machine: the guarded fetcher, media and the sandbox.
